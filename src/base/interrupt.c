#include "base/interrupt.h"

#include "base/common.h"

#include <signal.h>
#include <unistd.h>

/* Global, as signals are. */
static atomic_int holds, cause;
static atomic_bool interrupted;

static void die(void)
{
    if (cause == SIGPIPE) /* A reader that has seen enough, such as head, is worth no message. */
        _exit(1);
    signal(cause, SIG_DFL);
    raise(cause);
}

static void take_note(int signal_number)
{
    cause = signal_number;
    interrupted = true;
    if (holds == 0)
        die();
}

void interrupt_catch(void)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP, SIGXFSZ};
    for (int i = 0; i < COUNT_OF(signals); i++)
        if (signal(signals[i], take_note) == SIG_IGN) /* As under nohup. */
            signal(signals[i], SIG_IGN);
    signal(SIGPIPE, take_note);
}

const atomic_bool *interrupt_hold(void)
{
    holds++;
    return &interrupted;
}

void interrupt_release(void)
{
    if (--holds == 0 && interrupted)
        die();
}
