/* A state machine that splits made-up source text into tokens. Usage: tokenizer [SEED] */
#include <stdio.h>
#include <stdlib.h>

#define LENGTH 4000

enum state { SPACE, NAME, NUMBER, FRACTION, STRING, COMMENT, STATES };

int is_letter(char c) {
    return (c >= 'a' && c <= 'z') || c == '_';
}

int is_digit(char c) {
    return c >= '0' && c <= '9';
}

void scan(const char *text, long *counts) {
    enum state state = SPACE;
    for (; *text; text++) {
        char c = *text;
        switch (state) {
        case SPACE:
            if (is_letter(c))
                state = NAME;
            else if (is_digit(c))
                state = NUMBER;
            else if (c == '"')
                state = STRING;
            else if (c == '#')
                state = COMMENT;
            break;
        case NAME:
            if (!is_letter(c) && !is_digit(c)) {
                counts[NAME]++;
                state = SPACE;
            }
            break;
        case NUMBER:
            if (c == '.') {
                state = FRACTION;
            } else if (!is_digit(c)) {
                counts[NUMBER]++;
                state = SPACE;
            }
            break;
        case FRACTION:
            if (!is_digit(c)) {
                counts[FRACTION]++;
                state = SPACE;
            }
            break;
        case STRING:
            if (c == '"') {
                counts[STRING]++;
                state = SPACE;
            }
            break;
        default:
            if (c == '\n') {
                counts[COMMENT]++;
                state = SPACE;
            }
        }
    }
}

int main(int argc, char **argv) {
    static const char *const pieces[] = {"total ", "x1 ", "= ",       "3.25 ",
                                         "1024 ",  "+ ",  "\"a b\" ", "# note\n"};
    static char text[LENGTH + 16];
    unsigned state = argc > 1 ? (unsigned)atoi(argv[1]) : 1;
    long counts[STATES] = {0};
    for (int used = 0; used < LENGTH;) {
        state = state * 134775813 + 1;
        used += sprintf(text + used, "%s", pieces[state >> 29]);
    }
    for (int round = 0; round < 5000; round++)
        scan(text + round % 64, counts);
    for (int kind = NAME; kind < STATES; kind++)
        printf("%ld\n", counts[kind]);
    return 0;
}
