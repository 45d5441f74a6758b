#include "format/schedstat-lexer.h"

#include <string.h>
#include <strings.h>

#include "base/text.h"

static bool ends_line(char byte) {
    return byte == '\n' || byte == '\r';
}

static size_t length_if_at(const Lexer *lexer, const char *bytes) {
    size_t length = strlen(bytes);
    return (size_t)(lexer->end - lexer->at) >= length && memcmp(lexer->at, bytes, length) == 0 ? length : 0;
}

static size_t blank_length(const Lexer *lexer) {
    char byte = *lexer->at;
    if (byte == ' ' || byte == '\t')
        return 1;
    return (unsigned char)byte < 0x80 ? 0 : text_blank_length(lexer->at, (size_t)(lexer->end - lexer->at));
}

static void skip_blanks(Lexer *lexer) {
    for (size_t length; lexer->at < lexer->end && (length = blank_length(lexer)) > 0;)
        lexer->at += length;
}

static void skip_quoting(Lexer *lexer) {
    for (skip_blanks(lexer); lexer->at < lexer->end && (*lexer->at == '>' || *lexer->at == '|'); skip_blanks(lexer))
        lexer->at++;
}

Lexer lexer_start(const char *text, size_t size) {
    Lexer lexer = {text, size > 0 ? text + size : text, 1};
    skip_quoting(&lexer);
    return lexer;
}

bool lexer_next_line(Lexer *lexer) {
    while (lexer->at < lexer->end && !ends_line(*lexer->at))
        lexer->at++;
    if (lexer->at == lexer->end)
        return false;
    lexer->at += MAX(length_if_at(lexer, "\r\n"), 1);
    if (lexer->at == lexer->end)
        return false;
    lexer->line++;
    skip_quoting(lexer);
    return true;
}

bool lexer_take(Lexer *lexer, Token *ret) {
    skip_blanks(lexer);
    const char *start = lexer->at;
    while (lexer->at < lexer->end && !ends_line(*lexer->at) && blank_length(lexer) == 0)
        lexer->at++;
    *ret = (Token){start, (size_t)(lexer->at - start)};
    return ret->length > 0;
}

bool token_number(Token token, uint64_t *ret) {
    uint64_t value = 0;
    for (size_t i = 0; i < token.length; i++) {
        unsigned digit = (unsigned)(token.text[i] - '0');
        if (digit > 9 || __builtin_mul_overflow(value, 10, &value) || __builtin_add_overflow(value, digit, &value))
            return false;
    }
    *ret = value;
    return token.length > 0;
}

bool token_is(Token token, const char *keyword, uint64_t *ret_index) {
    size_t length = strlen(keyword);
    if (token.length < length || strncasecmp(token.text, keyword, length) != 0)
        return false;
    if (!ret_index)
        return token.length == length;
    return token_number((Token){token.text + length, token.length - length}, ret_index);
}
