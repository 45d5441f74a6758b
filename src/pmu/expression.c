#include "pmu/expression.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "base/array.h"
#include "base/buffer.h"
#include "base/quantity.h"

typedef enum NodeKind {
    NODE_NUMBER,
    NODE_QUESTION,
    NODE_IF,
    NODE_OR,
    NODE_XOR,
    NODE_AND,
    NODE_AT_MOST,
    NODE_AT_LEAST,
    NODE_LESS,
    NODE_GREATER,
    NODE_ADD,
    NODE_SUBTRACT,
    NODE_MULTIPLY,
    NODE_DIVIDE,
    NODE_REMAINDER,
    NODE_MIN,
    NODE_MAX,
    NODE_RATIO,
} NodeKind;

typedef struct Node {
    NodeKind kind;
    unsigned height;
    uint32_t left;
    uint32_t right;
    uint32_t condition;
    Question question;
    size_t name_offset;
    double number;
} Node;

/* A node follows its operands, so the last is the root. */
struct Expression {
    Node *nodes;
    size_t n_nodes;
    size_t capacity;
    Buffer names;
};

typedef struct Parser {
    const char *text;
    const char *at;
    unsigned depth;
    Expression *expression;
    Error *error;
} Parser;

static const struct {
    const char *sign;
    NodeKind kind;
    unsigned binding;
} operators[] = {
    {"|", NODE_OR, 1},        {"^", NODE_XOR, 2},      {"&", NODE_AND, 3},     {"<=", NODE_AT_MOST, 4},
    {">=", NODE_AT_LEAST, 4}, {"<", NODE_LESS, 4},     {">", NODE_GREATER, 4}, {"+", NODE_ADD, 5},
    {"-", NODE_SUBTRACT, 5},  {"*", NODE_MULTIPLY, 6}, {"/", NODE_DIVIDE, 6},  {"%", NODE_REMAINDER, 6},
};

static const struct {
    const char *name;
    NodeKind kind;
    Question question;
} functions[] = {
    {"min", NODE_MIN},
    {"max", NODE_MAX},
    {"d_ratio", NODE_RATIO},
    {"has_event", NODE_QUESTION, ASK_HAS_EVENT},
    {"source_count", NODE_QUESTION, ASK_SOURCE_COUNT},
    {"aggr_nr", NODE_QUESTION, ASK_AGGREGATED},
    {"strcmp_cpuid_str", NODE_QUESTION, ASK_CPUID},
};

static const char *const literals[] = {
    "#smt_on",    "#smt_known", "#core_wide",    "#target_cpu",      "#num_cpus", "#num_cpus_online",
    "#num_cores", "#num_dies",  "#num_packages", "#system_tsc_freq", "#slots",    "#has_pmem",
};

static size_t name_length(const char *text) {
    size_t length = 0;
    for (;;) {
        if (text[length] == '\\' && text[length + 1] && strchr("-,=", text[length + 1]))
            length += 2;
        else if (isalnum((unsigned char)text[length]) || (text[length] && strchr("_.:@?", text[length])))
            length++;
        else
            return length;
    }
}

static void advance(Parser *parser, size_t length) {
    parser->at += length;
    parser->at += strspn(parser->at, " \t\r\n");
}

static bool accept_word(Parser *parser, const char *word) {
    size_t length = strlen(word);
    if (name_length(parser->at) != length || strncasecmp(parser->at, word, length) != 0)
        return false;
    advance(parser, length);
    return true;
}

static bool accept_sign(Parser *parser, char sign) {
    if (*parser->at != sign)
        return false;
    advance(parser, 1);
    return true;
}

static int expected(const Parser *parser, const char *what) {
    if (!*parser->at)
        return error_set(parser->error, EINVAL, "expected %s at the end", what);
    return error_set(parser->error, EINVAL, "expected %s at character %td, \"%.24s\"", what,
                     parser->at - parser->text + 1, parser->at);
}

static int too_deep(const Parser *parser) {
    return error_set(parser->error, EINVAL, "it is nested more than %d deep", EXPRESSION_DEPTH_LIMIT);
}

/* This and the parse functions return the index of the node that they added. */
static int add_node(Parser *parser, Node node) {
    Expression *expression = parser->expression;
    if (node.kind >= NODE_IF)
        node.height = 1 + MAX(expression->nodes[node.left].height, expression->nodes[node.right].height);
    if (node.kind == NODE_IF)
        node.height = MAX(node.height, 1 + expression->nodes[node.condition].height);
    if (node.height > EXPRESSION_DEPTH_LIMIT)
        return too_deep(parser);
    if (ARRAY_RESERVE(expression->nodes, expression->capacity, expression->n_nodes + 1) < 0)
        return error_no_memory(parser->error);
    expression->nodes[expression->n_nodes] = node;
    return (int)expression->n_nodes++;
}

static int add_pair(Parser *parser, NodeKind kind, int left, int right) {
    if (left < 0 || right < 0)
        return MIN(left, right);
    return add_node(parser, (Node){.kind = kind, .left = (uint32_t)left, .right = (uint32_t)right});
}

static int add_question(Parser *parser, Question question, size_t length) {
    Buffer *names = &parser->expression->names;
    Node node = {.kind = NODE_QUESTION, .question = question, .name_offset = names->size};
    if (length == 0)
        return expected(parser, "a name");
    if (buffer_reserve(names, length + 1) < 0)
        return error_no_memory(parser->error);
    for (size_t i = 0; i < length; i++)
        if (parser->at[i] != '\\')
            names->data[names->size++] = (char)(parser->at[i] == '@' ? '/' : tolower((unsigned char)parser->at[i]));
    names->data[names->size++] = '\0';
    advance(parser, length);
    return add_node(parser, node);
}

static int parse_conditional(Parser *parser);

static int parse_literal(Parser *parser) {
    size_t length = 1 + name_length(parser->at + 1);
    for (size_t i = 0; i < N_ELEMENTS(literals); i++)
        if (strlen(literals[i]) == length && strncasecmp(parser->at, literals[i], length) == 0)
            return add_question(parser, ASK_LITERAL, length);
    return error_set(parser->error, EINVAL, "unknown literal %.*s", (int)length, parser->at);
}

static int parse_closing(Parser *parser, int node) {
    return node < 0 || accept_sign(parser, ')') ? node : expected(parser, "')'");
}

static int parse_arguments(Parser *parser, NodeKind kind, Question question) {
    if (!accept_sign(parser, '('))
        return expected(parser, "'('");
    if (kind == NODE_QUESTION)
        return parse_closing(parser, add_question(parser, question, name_length(parser->at)));
    int left = parse_conditional(parser);
    if (left < 0)
        return left;
    if (!accept_sign(parser, ','))
        return expected(parser, "','");
    return parse_closing(parser, add_pair(parser, kind, left, parse_conditional(parser)));
}

static int parse_primary(Parser *parser) {
    if (accept_sign(parser, '('))
        return parse_closing(parser, parse_conditional(parser));
    if (*parser->at == '#')
        return parse_literal(parser);
    if (accept_word(parser, "NaN"))
        return add_node(parser, (Node){.kind = NODE_NUMBER, .number = NAN});
    for (size_t i = 0; i < N_ELEMENTS(functions); i++)
        if (accept_word(parser, functions[i].name))
            return parse_arguments(parser, functions[i].kind, functions[i].question);

    /* A name may begin with digits, so the longer reading wins. */
    size_t as_name = name_length(parser->at);
    long double number;
    const char *number_end = decimal_parse_with(parser->at, DECIMAL_EXPONENT, &number);
    if (number_end && number_end >= parser->at + as_name) {
        advance(parser, (size_t)(number_end - parser->at));
        return add_node(parser, (Node){.kind = NODE_NUMBER, .number = (double)number});
    }
    if (as_name == 0)
        return expected(parser, "a number, a name or '('");
    int node = add_question(parser, ASK_VALUE, as_name);
    return node >= 0 && *parser->at == '(' ? expected(parser, "an operator (no function has that name)") : node;
}

static int parse_signed(Parser *parser) {
    bool negative = false;
    while (accept_sign(parser, '-'))
        negative = !negative;
    int node = parse_primary(parser);
    if (!negative || node < 0)
        return node;
    return add_pair(parser, NODE_SUBTRACT, add_node(parser, (Node){.kind = NODE_NUMBER}), node);
}

static int parse_binary(Parser *parser, unsigned tighter_than) {
    int left = parse_signed(parser);
    while (left >= 0) {
        size_t i = 0;
        while (i < N_ELEMENTS(operators) && strncmp(parser->at, operators[i].sign, strlen(operators[i].sign)) != 0)
            i++;
        if (i == N_ELEMENTS(operators) || operators[i].binding <= tighter_than)
            break;
        advance(parser, strlen(operators[i].sign));
        left = add_pair(parser, operators[i].kind, left, parse_binary(parser, operators[i].binding));
    }
    return left;
}

static int parse_choice(Parser *parser, int chosen) {
    int condition = parse_binary(parser, 0);
    if (condition < 0)
        return condition;
    if (!accept_word(parser, "else"))
        return expected(parser, "'else'");
    int otherwise = parse_conditional(parser);
    if (otherwise < 0)
        return otherwise;
    Node node = {.kind = NODE_IF, .left = (uint32_t)chosen, .right = (uint32_t)otherwise};
    node.condition = (uint32_t)condition;
    return add_node(parser, node);
}

static int parse_conditional(Parser *parser) {
    if (++parser->depth > EXPRESSION_DEPTH_LIMIT)
        return too_deep(parser);
    int node = parse_binary(parser, 0);
    if (node >= 0 && accept_word(parser, "if"))
        node = parse_choice(parser, node);
    parser->depth--;
    return node;
}

int expression_parse(const char *text, Expression **ret, Error *error) {
    if (strlen(text) > EXPRESSION_LENGTH_LIMIT)
        return error_set(error, EINVAL, "it is longer than %d characters", EXPRESSION_LENGTH_LIMIT);
    CLEANUP(expression_freep) Expression *expression = calloc(1, sizeof *expression);
    if (!expression)
        return error_no_memory(error);

    Parser parser = {.text = text, .at = text, .expression = expression, .error = error};
    advance(&parser, 0);
    int r = parse_conditional(&parser);
    if (r < 0)
        return r;
    if (*parser.at)
        return expected(&parser, "an operator");
    *ret = TAKE_PTR(expression);
    return 0;
}

Expression *expression_free(Expression *expression) {
    if (expression) {
        free(expression->nodes);
        buffer_clear(&expression->names);
    }
    free(expression);
    return NULL;
}

static double calculate(NodeKind kind, double a, double b) {
    /* Unlike in perf, where max(1 / 0, 0) is 0. */
    if (isnan(a) || isnan(b))
        return NAN;
    switch (kind) {
    case NODE_OR:
        return a != 0 || b != 0;
    case NODE_XOR:
        return (a != 0) != (b != 0);
    case NODE_AND:
        return a != 0 && b != 0;
    case NODE_AT_MOST:
        return a <= b;
    case NODE_AT_LEAST:
        return a >= b;
    case NODE_LESS:
        return a < b;
    case NODE_GREATER:
        return a > b;
    case NODE_ADD:
        return a + b;
    case NODE_SUBTRACT:
        return a - b;
    case NODE_MULTIPLY:
        return a * b;
    case NODE_DIVIDE:
        return b == 0 ? NAN : a / b;
    case NODE_REMAINDER:
        return fmod(trunc(a), trunc(b));
    case NODE_MIN:
        return a < b ? a : b;
    case NODE_MAX:
        return a > b ? a : b;
    default:
        return b == 0 ? 0 : a / b;
    }
}

typedef struct Evaluation {
    const Expression *expression;
    ExpressionResolver resolver;
    void *context;
} Evaluation;

static bool settles(NodeKind kind, Operand operand) {
    return kind == NODE_OR ? operand_is_true(operand) : kind == NODE_AND && !operand.missing && operand.value == 0;
}

static Operand evaluate(const Evaluation *evaluation, uint32_t index) {
    const Node *node = &evaluation->expression->nodes[index];
    if (node->kind == NODE_NUMBER)
        return operand_of(node->number);
    if (node->kind == NODE_QUESTION)
        return evaluation->resolver(node->question, evaluation->expression->names.data + node->name_offset,
                                    evaluation->context);

    Operand condition = {0};
    if (node->kind == NODE_IF) {
        condition = evaluate(evaluation, node->condition);
        if (!condition.missing && isnan(condition.value))
            return condition;
        if (!condition.missing)
            return evaluate(evaluation, condition.value != 0 ? node->left : node->right);
    }
    Operand left = evaluate(evaluation, node->left);
    Operand right = evaluate(evaluation, node->right);
    if (condition.missing)
        return condition;
    if (settles(node->kind, left) || settles(node->kind, right))
        return operand_of(node->kind == NODE_OR);
    if (left.missing || right.missing)
        return left.missing ? left : right;
    return operand_of(calculate(node->kind, left.value, right.value));
}

Operand expression_evaluate(const Expression *expression, ExpressionResolver resolver, void *context) {
    return evaluate(&(Evaluation){expression, resolver, context}, (uint32_t)expression->n_nodes - 1);
}
