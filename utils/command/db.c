/* einkorn db, and the databases that the other commands use. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "command.h"

static void add_path(json_t *paths, const char *folder, size_t length, const char *rest)
{
    char *path = ek_cli_format("%.*s%s", (int)length, folder, rest);

    json_array_append_new(paths, json_string_nocheck(path));
    free(path);
}

/* From a variable that lists paths with colons. */
static void add_listed(json_t *paths, const char *list, const char *rest)
{
    for (size_t length; list && *list; list += length + (list[length] == ':')) {
        length = strcspn(list, ":");
        if (length)
            add_path(paths, list, length, rest);
    }
}

/* The user's, from --db, EINKORN_DB or the XDG data folder; then the system's that exist. */
static json_t *find_databases(const ek_cli *cli)
{
    const char *data = getenv("XDG_DATA_HOME"), *home = getenv("HOME");
    const char *folders = getenv("XDG_DATA_DIRS");
    json_t *paths = json_array(), *shared = json_array();

    EK_CLI_EACH (given, cli->values[EK_OPTION_DB])
        add_path(paths, "", 0, *given);
    if (!json_array_size(paths))
        add_listed(paths, getenv("EINKORN_DB"), "");
    if (!json_array_size(paths) && data && *data == '/')
        add_path(paths, data, strlen(data), "/einkorn/tuning.db");
    if (!json_array_size(paths) && home && *home)
        add_path(paths, home, strlen(home), "/.local/share/einkorn/tuning.db");

    /* With no file of the user's, the first of the system's would be the one that is written. */
    if (json_array_size(paths))
        add_listed(shared, folders && *folders ? folders : "/usr/local/share:/usr/share",
                   "/einkorn/tuning.db");
    for (size_t i = 0; i < json_array_size(shared); i++)
        if (access(json_string_value(json_array_get(shared, i)), F_OK) == 0)
            json_array_append(paths, json_array_get(shared, i));
    json_decref(shared);
    return paths;
}

ek_status ek_cli_choose_databases(ek_cli *cli)
{
    json_t *paths = find_databases(cli);
    ek_status status = EK_OK;

    for (size_t i = 0; status == EK_OK && i < json_array_size(paths); i++)
        status = ek_options_set(cli->options, "db", json_string_value(json_array_get(paths, i)));
    json_decref(paths);
    return status;
}

static json_t *add_entry(ek_cli *cli)
{
    json_t *entry = ek_cli_append(cli->records, json_object());

    ek_cli_put(entry, "file", ek_cli_text(cli->file));
    return entry;
}

static void print_record(const ek_record *record, void *user)
{
    ek_cli *cli = user;
    json_t *entry = add_entry(cli);

    ek_cli_put(entry, "problem", ek_cli_text(record->problem));
    ek_cli_put(entry, "summary", ek_cli_text(record->summary));
    ek_cli_put(entry, "target", ek_cli_text(record->target));
    ek_cli_put(entry, "device", ek_cli_text(record->device));
    ek_cli_put(entry, "limits", ek_cli_text(record->limits));
    ek_cli_put(entry, "solver", ek_cli_text(record->solver));
    ek_cli_put(entry, "params", ek_cli_text(record->params));
    ek_cli_put(entry, "measured_us", ek_cli_real(record->measured_us));
    ek_cli_say(cli, "%s %10.1f us  %s  %s(%s)  %s on %s%s%s\n", record->problem,
               record->measured_us, record->summary, record->solver, record->params, record->target,
               record->device, *record->limits ? ", with " : "", record->limits);
}

static ek_status list(ek_cli *cli)
{
    return ek_database_list(cli->cx, cli->file, print_record, cli);
}

static ek_status clean(ek_cli *cli)
{
    size_t kept, removed;

    EK_CLI_TRY(ek_database_clean(cli->cx, cli->file, &kept, &removed));

    json_t *entry = add_entry(cli);
    ek_cli_put(entry, "kept", json_integer((json_int_t)kept));
    ek_cli_put(entry, "removed", json_integer((json_int_t)removed));
    ek_cli_say(cli, "%s: kept %zu record%s, and removed %zu\n", cli->file, kept,
               ek_cli_plural(kept), removed);
    return EK_OK;
}

static ek_status merge(ek_cli *cli)
{
    size_t kept;

    cli->file = ek_cli_get(cli, EK_OPTION_OUTPUT);
    if (!cli->file || !cli->operands[1])
        return ek_cli_fail(cli, EK_MISUSE, "usage: einkorn db merge -o OUT IN...");
    EK_CLI_TRY(ek_database_merge(cli->cx, cli->file, cli->operands + 1, &kept));
    ek_cli_put(add_entry(cli), "kept", json_integer((json_int_t)kept));
    ek_cli_say(cli, "%s: %zu record%s\n", cli->file, kept, ek_cli_plural(kept));
    return EK_OK;
}

/* The operands, or else up to `most` of the databases that a build would use. */
static ek_status each_database(ek_cli *cli, size_t most, ek_status (*visit)(ek_cli *cli))
{
    json_t *paths = cli->operands[1] ? json_array() : find_databases(cli);
    bool named = cli->operands[1] || ek_cli_get(cli, EK_OPTION_DB);
    ek_status status = EK_OK;

    EK_CLI_EACH (operand, cli->operands + 1)
        add_path(paths, "", 0, *operand);
    for (size_t i = 0; i < json_array_size(paths) && (i < most || cli->operands[1]); i++) {
        cli->file = json_string_value(json_array_get(paths, i));
        if (named || access(cli->file, F_OK) == 0) {
            ek_status own = visit(cli);
            status = status == EK_OK ? own : status;
        }
    }
    cli->file = NULL;
    json_decref(paths);
    return status;
}

static ek_status run(ek_cli *cli, ek_module *module)
{
    const char *action = cli->operands[0];

    (void)module;
    if (strcmp(action, "merge") == 0)
        return merge(cli);
    if (ek_cli_get(cli, EK_OPTION_OUTPUT))
        return ek_cli_fail(cli, EK_MISUSE, "only 'db merge' has the option '-o'");
    if (strcmp(action, "list") == 0)
        return each_database(cli, SIZE_MAX, list);
    if (strcmp(action, "clean") == 0)
        return each_database(cli, 1, clean);
    return ek_cli_fail(cli, EK_MISUSE, "'db' can list, merge or clean, but not '%s'", action);
}

const ek_cli_command ek_cli_db = {
    .name = "db",
    .bit = EK_DB,
    .operands = EK_NO_WORKLOAD,
    .usage = "list|merge|clean [DATABASE...]",
    .summary = "List, merge or clean tuning databases",
    .example = "einkorn db merge -o all.db shard-*.db",
    .run = run,
};
