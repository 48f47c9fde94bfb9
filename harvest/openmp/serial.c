#include "harvest/openmp/serial.h"

#include "base/diagnostics.h"

#include <string.h>

#define OPENING "_Pragma(\"omp "
#define CLOSING "\") "

void km_serial_clear(km_serial *serial) {
    g_clear_pointer(&serial->question, g_free);
    g_clear_pointer(&serial->answer, g_free);
    g_clear_error(&serial->error);
}

static void ask(km_serial *serial, const km_c_source *source) {
    g_autofree char *options = g_strjoinv(" ", (char **)source->options);
    g_autofree char *question = g_strconcat(options, "\n", source->text, NULL);
    if (g_strcmp0(question, serial->question) == 0)
        return;
    km_serial_clear(serial);
    serial->question = g_steal_pointer(&question);
    serial->answer = serial->parallelizer->for_harvest(source, &serial->error);
}

/* The answer is the text with directives put in, and a loop never starts like one. */
static size_t inserted(const char *answer, const char *text) {
    bool is_new = g_str_has_prefix(answer, OPENING) && !g_str_has_prefix(text, OPENING);
    return is_new ? (size_t)(strstr(answer, CLOSING) - answer) + strlen(CLOSING) : 0;
}

char *km_serial_directive(km_serial *serial, const km_c_source *source, size_t mark,
                          GError **error) {
    ask(serial, source);
    if (!serial->answer) {
        g_autofree char *fault = km_first_error(serial->error->message, false);
        km_fail(error, "%s", fault ? fault : serial->error->message);
        return NULL;
    }
    const char *answer = serial->answer;
    for (size_t at = 0; at < mark; at++)
        answer += *answer == '_' ? 1 + inserted(answer, source->text + at) : 1;
    return g_strndup(answer, inserted(answer, source->text + mark));
}
