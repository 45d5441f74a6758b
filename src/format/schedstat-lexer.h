/* Words and lines of schedstat text, as the kernel prints it or as it arrives through a terminal, mail or ticket. */
#pragma once

#include "base/macro.h"

typedef struct Token {
    const char *text; /* not NUL-terminated */
    size_t length;
} Token;

/* A copy looks ahead without moving the original. */
typedef struct Lexer {
    const char *at;
    const char *end;
    size_t line;
} Lexer;

Lexer lexer_start(const char *text, size_t size);

/* Goes to the start of the next line, past any quoting marks. False at the end of the text. */
bool lexer_next_line(Lexer *lexer);

/* False at the end of the line. */
bool lexer_take(Lexer *lexer, Token *ret);

/* False unless it is all digits and fits. */
bool token_number(Token token, uint64_t *ret);

/* True for `keyword` in any letter case, or, with `ret_index`, for the keyword and a number, as in `cpu3`. */
bool token_is(Token token, const char *keyword, uint64_t *ret_index);
