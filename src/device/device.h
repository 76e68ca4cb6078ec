/* What a running program sees of the other devices and of the host. To a backend, every transfer
 * and collective, start or done, and replica-id and partition-id, is the same call: an *exchange*.
 */
#pragma once

/* One such instruction, described once before the run: see exchange.h. */
typedef struct Exchange Exchange;
typedef struct Device Device;

struct Device {
    /* `inputs` are the arrays of all the operands and `outputs` those of the result: tuples
     * flattened depth first, tokens skipped, each dense and row-major. It fills every output. One
     * that merely passes an input on (element 0 of a send, the data of a done) may be that very
     * input; no other may overlap an input. Returns 0 if the program must end at once, and the
     * device then knows why. Call it from one thread. */
    int (*exchange)(Device *device, const Exchange *exchange, const void *const *inputs,
                    void *const *outputs);

    /* Another thread sets this when a device has failed. Loops poll it, with DEVICE_STOPPED, and
     * end the program as if an exchange had returned 0. */
    int stopped;
};

#define DEVICE_STOPPED(device) __atomic_load_n(&(device)->stopped, __ATOMIC_RELAXED)
