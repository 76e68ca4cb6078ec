#include "run/outcome.h"

int outcome_culprit(const Endpoint *e)
{
    int culprit = 0;
    for (int i = 1; i < e->size; i++)
        if (e->peers[i].outcome.status > e->peers[culprit].outcome.status)
            culprit = i;
    return culprit;
}

typedef struct {
    const Endpoint *e;
    const Plan *plan;
    Arena arena;
    Diags *diags;
} Report;

static Place place_of(const Report *r, int device, const CallSite *site)
{
    const Source *source = r->plan->modules.at[r->plan->modules.count > 1 ? device : 0]->source;
    bool is_within = source && (!source->text || site->end <= source->size);
    return is_within ? (Place){source, {site->begin, site->end}} : NOWHERE;
}

static const char *site_text(Report *r, const CallSite *site)
{
    if (site->channel < 0)
        return site->title;
    return arena_printf(&r->arena, "%s on channel %lld", site->title, (long long)site->channel);
}

static const char *wait_text(Report *r, int device)
{
    const Outcome *o = &r->e->peers[device].outcome;
    Status other = r->e->peers[o->peer].outcome.status;
    const char *whom = arena_printf(&r->arena, "device %d%s", o->peer,
                                    other == STATUS_DONE     ? ", which has finished"
                                    : other == STATUS_SILENT ? ", which does not answer"
                                                             : "");
    return arena_printf(&r->arena, "device %d waits at %s for %s", device, site_text(r, &o->site),
                        o->peer == device ? "a send that has not happened" : whom);
}

static void report_waits(Report *r, const char *verdict)
{
    enum { MOST_SHOWN = 16 };
    int shown = 0;
    for (int i = 0; i < r->e->size; i++) {
        const Outcome *o = &r->e->peers[i].outcome;
        if ((o->status != STATUS_STUCK && o->status != STATUS_TIMED_OUT) || shown++ >= MOST_SHOWN)
            continue;
        if (shown == 1)
            diag_error(r->diags, place_of(r, i, &o->site), "%s: %s", verdict, wait_text(r, i));
        else
            diag_note(r->diags, place_of(r, i, &o->site), "%s", wait_text(r, i));
    }
    if (shown > MOST_SHOWN)
        diag_note(r->diags, NOWHERE, "%d more devices wait", shown - MOST_SHOWN);
}

static void report_mismatch(Report *r, int device, const Outcome *o)
{
    bool same_shape = strcmp(o->site.shape, o->other.shape) == 0;
    diag_error(r->diags, place_of(r, device, &o->site),
               "device %d is at %s with %s, but device %d came with %s", device,
               site_text(r, &o->site), o->site.shape, o->peer,
               same_shape ? "another operation, other groups or another reducer" : o->other.shape);
    diag_note(r->diags, place_of(r, o->peer, &o->other), "device %d came from %s", o->peer,
              site_text(r, &o->other));
}

static void report(Report *r, int device, const Outcome *o)
{
    Place place = place_of(r, device, &o->site);
    switch (o->status) {
    case STATUS_STUCK:
        report_waits(r, "deadlock");
        break;
    case STATUS_TIMED_OUT:
        report_waits(r,
                     arena_printf(&r->arena, "timed out after %lld s", (long long)r->e->timeout));
        break;
    case STATUS_MISMATCH:
        report_mismatch(r, device, o);
        break;
    case STATUS_UNRECEIVED:
        diag_error(r->diags, place_of(r, o->peer, &o->other),
                   "a message was never received: device %d sent %s to device %d at %s", o->peer,
                   o->other.shape, device, site_text(r, &o->other));
        break;
    case STATUS_NO_GROUP:
        diag_error(r->diags, place, "device %d runs %s but is in none of its groups", device,
                   o->site.title);
        break;
    case STATUS_NO_RECV:
        diag_error(r->diags, place, "on device %d, the operand of %s is no unfinished recv", device,
                   o->site.title);
        break;
    case STATUS_OUT_OF_RANGE:
        diag_error(r->diags, place,
                   "on device %d, the offsets and sizes of %s for device %d are out of range or "
                   "disagree",
                   device, o->site.title, o->peer);
        break;
    case STATUS_NO_MEMORY:
        diag_error(r->diags, place, "device %d has no memory for its messages", device);
        break;
    default:
        diag_error(r->diags, NOWHERE, "device %d failed", device);
    }
}

void outcome_report(const Endpoint *e, const Plan *plan, const Diags *own, Diags *diags)
{
    Report r = {.e = e, .plan = plan, .diags = diags};
    diags_merge(diags, own);
    if (!own->errors)
        report(&r, e->rank, &e->outcome);
    else if (e->size > 1)
        diag_note(diags, NOWHERE, "this was on device %d, and it stopped the others", e->rank);
    arena_free(&r.arena);
}
