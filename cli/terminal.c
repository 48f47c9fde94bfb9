#include "base/system.h"
#include "cli/command.h"

#include <stdio.h>
#include <unistd.h>

enum { BAR_WIDTH = 24 };

static struct {
    const char *stage;
    double began, drawn;
    size_t first_done;
    bool visible;
} bar;

static void clear_bar(void) {
    if (bar.visible)
        g_printerr("\r\033[K");
    bar.visible = false;
}

static void draw_step(const char *stage, size_t done, size_t total) {
    double now = km_now();
    if (done >= total) {
        bar.stage = NULL;
        clear_bar();
        return;
    }
    if (g_strcmp0(stage, bar.stage) != 0) {
        bar.stage = g_intern_string(stage);
        bar.began = now;
        bar.first_done = done;
    }
    if (now - bar.drawn < 0.1 || !isatty(STDERR_FILENO))
        return;
    int filled = (int)(done * BAR_WIDTH / total);
    g_printerr("\r\033[K%s [%.*s%*s] %zu/%zu", stage, filled, "########################",
               BAR_WIDTH - filled, "", done, total);
    if (done > bar.first_done) {
        double each = (now - bar.began) / (double)(done - bar.first_done);
        long left = (long)(each * (double)(total - done)) + 1;
        g_printerr(", %ld:%02ld left", left / 60, left % 60);
    }
    bar.drawn = now;
    bar.visible = true;
}

static void print_note(const char *message) {
    g_autofree char *text = km_printable(message);
    clear_bar();
    (void)fprintf(stderr, "kernelmill: %s\n", text);
}

const km_progress km_terminal = {.step = draw_step, .note = print_note};

void km_print_json(json_t *value) {
    json_dumpf(value, stdout, JSON_INDENT(2));
    putchar('\n');
    json_decref(value);
}

char *km_printable(const char *text) {
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    GString *safe = g_string_new(NULL);
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar c = g_utf8_get_char(at);
        g_string_append_unichar(safe, g_unichar_iscntrl(c) && c != '\n' && c != '\t' ? '?' : c);
    }
    return g_string_free(safe, false);
}

G_GNUC_PRINTF(2, 0)
static void write_safely(FILE *stream, const char *format, va_list arguments) {
    g_autofree char *text = g_strdup_vprintf(format, arguments), *safe = km_printable(text);
    (void)fputs(safe, stream);
}

void km_print_safely(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    write_safely(stdout, format, arguments);
    va_end(arguments);
}

void km_say(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    write_safely(stderr, format, arguments);
    va_end(arguments);
    (void)fputc('\n', stderr);
}
