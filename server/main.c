/* Picks the command, and hands it its options. */
#include "api/version.h"
#include "engine/base/name.h"
#include "server/files/run.h"
#include "server/files/send.h"
#include "server/log.h"
#include "server/serve.h"

#include <curl/curl.h>
#include <glib.h>

typedef struct {
    const char *name;
    CommandId id;
    const char *operands; /* as the usage line shows them */
    size_t least_operands, most_operands;
    const char *summary;
    int (*run)(const Options *options); /* returns the exit code */
} Command;

static const Command commands[] = {
    {"serve", COMMAND_SERVE, "", 0, 0, "Runs the service until SIGTERM or SIGINT.", serve},
    {"run", COMMAND_RUN, "QUERY.json [FILE...]", 1, SIZE_MAX,
     "Runs one query over files or standard input, and prints its results.", run_offline},
    {"send", COMMAND_SEND, "STREAM [FILE...]", 1, SIZE_MAX, "Posts files or standard input to a server.", send_events},
};

static void print_overview(FILE *out)
{
    fputs("Tidemark runs windowed queries over streams of JSON events.\n\n"
          "Usage: tidemark COMMAND [OPTION...]\n\n",
          out);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        fprintf(out, "  %-8s%s\n", commands[i].name, commands[i].summary);
    fputs("\n`tidemark COMMAND --help` lists a command's options, and `tidemark --version` prints the version.\n"
          "The exit code is 0 for success, 1 for a failure (from send: late or invalid events), 2 for a wrong\n"
          "command line, 3 for malformed events and 4 for a server that did not take them.\n",
          out);
}

static int print_help(const Command *command)
{
    printf("Usage: tidemark %s [OPTION...]%s%s\n\n%s\n\n", command->name, *command->operands ? " " : "",
           command->operands, command->summary);
    options_print_help(command->id, stdout);
    return EXIT_SUCCESS;
}

static bool check_operands(const Command *command, TextList operands, Error *error)
{
    if (operands.count < command->least_operands)
        return error_set(error, ERROR_INVALID, "usage: tidemark %s [OPTION...] %s", command->name, command->operands);
    return operands.count <= command->most_operands ||
           error_set(error, ERROR_INVALID, "%s does not take \"%s\"; --help lists the options", command->name,
                     operands.items[command->most_operands]);
}

/* libcurl is set up before any thread starts, and once for all its users. */
static int run_with_libraries(const Command *command, const Options *options)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
    int status = command->run(options);
    curl_global_cleanup();
    return status;
}

static int run_command(const Command *command, int count, char **arguments)
{
    Options options;
    Error error;
    int status = EXIT_USAGE;
    if (options_parse(command->id, count, arguments, &options, &error) &&
        (options.help || check_operands(command, options.operands, &error)))
        status = options.help ? print_help(command) : run_with_libraries(command, &options);
    else
        complain("%s", error.detail);
    options_free(&options);
    return status;
}

static int refuse_command(const char *name)
{
    const char *known[G_N_ELEMENTS(commands)];
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        known[i] = commands[i].name;
    const char *nearest = nearest_word(name, known, G_N_ELEMENTS(known));
    if (nearest)
        complain("unknown command \"%s\"; did you mean \"%s\"?", name, nearest);
    else
        complain("unknown command \"%s\"; --help lists the commands", name);
    return EXIT_USAGE;
}

int main(int count, char **arguments)
{
    if (count < 2) {
        print_overview(stderr);
        return EXIT_USAGE;
    }
    const char *name = arguments[1];
    if (g_strv_contains((const char *[]){"--help", "-h", "help", nullptr}, name)) {
        print_overview(stdout);
        return EXIT_SUCCESS;
    }
    if (strcmp(name, "--version") == 0) {
        puts("tidemark " TIDEMARK_VERSION);
        return EXIT_SUCCESS;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        if (strcmp(name, commands[i].name) == 0)
            return run_command(&commands[i], count - 1, arguments + 1);
    return refuse_command(name);
}
