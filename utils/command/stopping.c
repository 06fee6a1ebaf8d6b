/* What cuts long work short: a signal, and the budget that all searches keep to. */
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "command.h"

static volatile sig_atomic_t interruption;

static void note_signal(int number)
{
    interruption = number;
}

/* A second signal ends the process at once. */
void ek_cli_catch_interruptions(void)
{
    struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESETHAND | SA_RESTART};

    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

int ek_cli_interruption(void)
{
    return interruption;
}

double ek_cli_seconds_now(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

ek_status ek_cli_start_budget(ek_cli *cli)
{
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"", 1}, {"ms", 1e-3}, {"s", 1}, {"m", 60}, {"h", 3600}};
    const char *given = ek_cli_get(cli, EK_OPTION_BUDGET);
    char *unit;
    double number = strtod(given ? given : "30s", &unit);

    for (size_t i = 0; number > 0 && i < sizeof units / sizeof units[0]; i++)
        if (strcmp(unit, units[i].name) == 0 && isfinite(number * units[i].seconds)) {
            cli->deadline = ek_cli_seconds_now() + number * units[i].seconds;
            return EK_OK;
        }
    return ek_cli_fail(cli, EK_MISUSE,
                       "option 'budget' takes a time such as 500ms, 30s, 5m or 1h, not '%s'",
                       given);
}

ek_status ek_cli_share_budget(ek_cli *cli, size_t files_left)
{
    char seconds[32];

    snprintf(seconds, sizeof seconds, "%g",
             fmax((cli->deadline - ek_cli_seconds_now()) / (double)files_left, 1e-9));
    return ek_options_set(cli->options, "budget", seconds);
}
