#include "interrupt.h"

#include <signal.h>
#include <stdbool.h>

static atomic_bool interrupted;
static volatile sig_atomic_t cause;

static void take_note(int signal_number)
{
    cause = signal_number;
    interrupted = true;
}

const atomic_bool *interrupt_defer(void)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    for (int i = 0; i < 3; i++)
        if (signal(signals[i], take_note) == SIG_IGN) /* As under nohup. */
            signal(signals[i], SIG_IGN);
    return &interrupted;
}

void interrupt_resume(void)
{
    if (!interrupted)
        return;
    signal(cause, SIG_DFL);
    raise(cause);
}
