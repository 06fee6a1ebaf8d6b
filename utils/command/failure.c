/* Runs the user's command for `einkorn reduce`, and says how it failed. */
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "reduce.h"

static const long poll_nanoseconds = 500000;

/* `{}` stands for the file, which otherwise comes last. No shell sees the words. */
static char **words_for(const ek_cli *cli, const char *path)
{
    size_t count = 0;
    bool placed = false;

    while (cli->operands[count])
        count++;

    const char **words = (const char **)ek_cli_allocated(calloc(count + 1, sizeof *words));
    for (size_t i = 1; i < count; i++) {
        bool is_place = strcmp(cli->operands[i], "{}") == 0;

        words[i - 1] = is_place ? path : cli->operands[i];
        placed |= is_place;
    }
    words[count - 1] = placed ? NULL : path;
    return (char **)words;
}

/* Returns an errno. */
static int start(char *const *words, int output, pid_t *child)
{
    posix_spawn_file_actions_t files;

    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&files, output, STDERR_FILENO);

    int cause = posix_spawnp(child, words[0], &files, NULL, words, environ);
    posix_spawn_file_actions_destroy(&files);
    return cause;
}

/* One that runs out of time counts as having passed. */
static void await(pid_t child, unsigned patience, ek_cli_failure *failure)
{
    double began = ek_cli_seconds_now();

    while (waitpid(child, &failure->status, WNOHANG) == 0) {
        failure->seconds = ek_cli_seconds_now() - began;
        if (patience && failure->seconds > patience) {
            kill(child, SIGKILL);
            waitpid(child, NULL, 0);
            return;
        }
        nanosleep(&(struct timespec){.tv_nsec = poll_nanoseconds}, NULL);
    }
}

/* Names and numbers change as the program shrinks, and so may the end of a message. */
static void keep_words(const char *message, ek_cli_failure *failure)
{
    enum { WORDS = 5 };
    size_t length = 0, words = 0;
    bool quoted = false;

    for (const char *at = message; *at && *at != '\n' && words < WORDS; at++) {
        quoted ^= *at == '\'' && (quoted || at[-1] == ' ');
        if (quoted || !isalpha((unsigned char)*at) || length + 1 == sizeof failure->words)
            continue;
        failure->words[length++] = *at;
        words += !isalpha((unsigned char)at[1]);
    }
}

static void read_output(const ek_cli *cli, int output, ek_cli_failure *failure)
{
    static const char marker[] = "error: ";
    const char *match = ek_cli_get(cli, EK_OPTION_MATCH);
    off_t end = lseek(output, 0, SEEK_END);
    size_t size = end > 0 ? (size_t)end : 0;
    char *text = ek_cli_allocated(calloc(size + 1, 1));
    bool whole = pread(output, text, size, 0) == (ssize_t)size;
    const char *error = memmem(text, size, marker, strlen(marker));

    if (match && !(whole && memmem(text, size, match, strlen(match))))
        failure->status = 0;
    if (!match && error)
        keep_words(error + strlen(marker), failure);
    free(text);
}

ek_status ek_cli_try_command(ek_cli *cli, const char *path, unsigned patience,
                             ek_cli_failure *failure)
{
    char **words = words_for(cli, path);
    int output = memfd_create("output", MFD_CLOEXEC);
    pid_t child = 0;
    int cause = output < 0 ? errno : start(words, output, &child);

    *failure = (ek_cli_failure){0};
    if (!cause) {
        await(child, patience, failure);
        read_output(cli, output, failure);
    }
    if (output >= 0)
        close(output);
    free((void *)words);
    return cause ? ek_cli_fail(cli, EK_MISUSE, "cannot run '%s': %s", cli->operands[1],
                               strerror(cause))
                 : EK_OK;
}
