#include "model/workload.h"

#include <stdarg.h>
#include <string.h>

#include "base/text.h"

#define HEX_DIGITS "0123456789abcdef"
/* Kubernetes makes up suffixes from these, which spell no words. */
#define GENERATED_LETTERS "bcdfghjklmnpqrstvwxz2456789"
#define GENERATED_LENGTH 5
#define LONGEST_GENERATED_NAME 63
#define UUID_LENGTH 36
#define POD_HASH_LENGTH 32

typedef struct Id {
    char text[CONTAINER_ID_LENGTH + 1];
} Id;

void workload_clear(Workload *workload) {
    buffer_clear(&workload->label);
    buffer_clear(&workload->key);
    buffer_clear(&workload->scope);
    buffer_clear(&workload->scope_label);
    *workload = (Workload){0};
}

static const char *text_of(const Buffer *buffer) {
    return buffer->size > 0 ? buffer->data : "";
}

/* The arguments may hold the old text. */
PRINTF_LIKE(3, 4) static void set(Workload *workload, Buffer *to, const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    buffer_clear(to);
    workload->out_of_memory |= length < 0;
    if (length >= 0)
        *to = (Buffer){text, (size_t)length, (size_t)length + 1};
}

/* What comes between a text and a further level. */
static const char *slash_after(const Buffer *buffer) {
    return buffer->size > 0 ? "/" : "";
}

static bool ends_with(const char *text, const char *suffix) {
    size_t length = strlen(text), suffix_length = strlen(suffix);
    return length > suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

/* The length of the dash-separated word that ends at `end`, or 0 if it is the first. */
static size_t last_word_length(const char *text, size_t end) {
    const char *dash = memrchr(text, '-', end);
    return dash && dash > text ? end - (size_t)(dash - text) - 1 : 0;
}

static bool is_made_of(const char *text, size_t length, const char *letters) {
    return strspn(text, letters) >= length;
}

/* A ReplicaSet's template hash, or the minute of a CronJob's run. */
static bool is_revision(const char *word, size_t length) {
    return length >= 6 && length <= 10 &&
           (is_made_of(word, length, GENERATED_LETTERS) || (length >= 8 && is_made_of(word, length, HEX_DIGITS)));
}

size_t pod_prefix_length(const char *pod) {
    size_t length = strlen(pod), n_last = last_word_length(pod, length);
    if (length <= GENERATED_LENGTH)
        return length;
    bool generated = is_made_of(pod + length - GENERATED_LENGTH, GENERATED_LENGTH, GENERATED_LETTERS);

    /* A long name is cut to make room for the suffix, which then follows a part of the revision without a dash. */
    if (length == LONGEST_GENERATED_NAME && n_last != GENERATED_LENGTH && generated)
        return n_last > 0 && is_made_of(pod + length - n_last, n_last, GENERATED_LETTERS) ? length - n_last - 1
                                                                                          : length - GENERATED_LENGTH;
    if (n_last != GENERATED_LENGTH)
        return length;
    size_t stem = length - n_last - 1, n_revision = last_word_length(pod, stem);
    if (is_revision(pod + stem - n_revision, n_revision))
        return stem - n_revision - 1;
    return generated ? stem : length;
}

/* `pod<UID>`, or `kubepods-burstable-pod<U_ID>.slice`. Returns what follows the uid, or NULL. */
static const char *take_pod_uid(const char *component, Id *ret) {
    const char *at = strstr(component, "kubepods-") ? strstr(component, "-pod") : NULL;
    at = at ? at + strlen("-pod") : text_after(component, "pod");
    size_t length = at ? strspn(at, HEX_DIGITS "-_") : 0;
    if ((length != UUID_LENGTH && length != POD_HASH_LENGTH) || (at[length] && !text_after(at + length, ".slice")))
        return NULL;
    *ret = (Id){0};
    for (size_t i = 0; i < length; i++)
        ret->text[i] = (char)(at[i] == '_' ? '-' : at[i]);
    return at + length;
}

static bool take_container_id(const char *at, Id *ret) {
    if (!at || strspn(at, HEX_DIGITS) != CONTAINER_ID_LENGTH ||
        (at[CONTAINER_ID_LENGTH] && strcmp(at + CONTAINER_ID_LENGTH, ".scope") != 0))
        return false;
    *ret = (Id){0};
    memcpy(ret->text, at, CONTAINER_ID_LENGTH);
    return true;
}

/* The label and the scope have been extended to a container or machine, whose units and subgroups are its own. */
static void enter(Workload *workload, bool known) {
    workload->is_unknown |= !known;
    set(workload, &workload->scope_label, "%s", text_of(&workload->label));
    set(workload, &workload->key, "%s", workload->is_unknown ? "" : text_of(&workload->scope));
}

static void enter_pod(Workload *workload, const Id *uid, NameSource *source) {
    PodName name = source->pod(source, uid->text);
    /* A pod is the same in any QoS class. */
    workload_clear(workload);
    workload->is_pod = true;
    if (name.pod) {
        set(workload, &workload->label, "%s/%s", name.namespace, name.pod);
        set(workload, &workload->scope, "pod:%s/%.*s", name.namespace, (int)pod_prefix_length(name.pod), name.pod);
    } else {
        set(workload, &workload->label, "pod-%.8s", uid->text);
    }
    enter(workload, name.pod != NULL);
}

/* `kind` tells a container from its monitor, and from a machine of the same name. */
static void enter_named(Workload *workload, const char *kind, const char *name, bool known) {
    bool is_monitor = strcmp(kind, "monitor") == 0;
    Buffer *scope = &workload->scope;
    set(workload, &workload->label, "%s%s%s%s", text_of(&workload->scope_label), slash_after(&workload->scope_label),
        name, is_monitor ? " (monitor)" : "");
    if (workload->is_pod && !is_monitor)
        set(workload, scope, "%s/%s", text_of(scope), name);
    else
        set(workload, scope, "%s%s%s:%s", text_of(scope), slash_after(scope), kind, name);
    workload->is_pod = false;
    enter(workload, known);
}

/* True if the component is a container or its monitor. */
static bool try_container(Workload *workload, const char *component, NameSource *source) {
    static const struct {
        const char *prefix;
        const char *kind;
        ContainerRuntime runtime;
    } shapes[] = {
        {"", "docker", RUNTIME_DOCKER},
        {"docker-", "docker", RUNTIME_DOCKER},
        {"nerdctl-", "docker", RUNTIME_NERDCTL},
        {"libpod-", "podman", RUNTIME_PODMAN},
        {"libpod-payload-", "podman", RUNTIME_PODMAN},
        {"libpod-conmon-", "monitor", RUNTIME_PODMAN},
        {"cri-containerd-", "container", RUNTIME_KUBERNETES},
        {"crio-", "container", RUNTIME_KUBERNETES},
        {"crio-conmon-", "monitor", RUNTIME_KUBERNETES},
    };
    for (size_t i = 0; i < N_ELEMENTS(shapes); i++) {
        Id id;
        if (!take_container_id(text_after(component, shapes[i].prefix), &id))
            continue;
        ContainerName found =
            source->container(source, workload->is_pod ? RUNTIME_KUBERNETES : shapes[i].runtime, id.text);
        /* Docker's and Podman's own short form of an id. */
        id.text[12] = '\0';
        enter_named(workload, shapes[i].kind, found.name ?: id.text, found.name != NULL);
        /* The cgroups above it hold ids too, such as that of an ECS task. */
        if (found.service && *found.service) {
            set(workload, &workload->scope, "%s", found.service);
            enter(workload, true);
        }
        return true;
    }
    return false;
}

/* libvirt numbers a machine anew at each start: `machine-qemu\x2d7\x2dweb\x2d1.scope` is the machine web-1. */
static void enter_machine(Workload *workload, const char *kind, const char *escaped) {
    size_t n_digits = strspn(escaped, DECIMAL_DIGITS);
    if (n_digits > 0 && text_after(escaped + n_digits, "\\x2d"))
        escaped += n_digits + strlen("\\x2d");
    AUTO_FREE char *name = strndup(escaped, strlen(escaped) - strlen(".scope"));
    for (char *at = name; at && (at = strstr(at, "\\x2d")); at++) {
        *at = '-';
        memmove(at + 1, at + 4, strlen(at + 4) + 1);
    }
    workload->out_of_memory |= !name;
    enter_named(workload, kind, name ? name : "", true);
}

/* True if the component is a virtual machine, a system container or a batch job. */
static bool try_guest(Workload *workload, const char *component) {
    const char *name;
    bool is_scope = ends_with(component, ".scope");
    if (is_scope && (name = text_after(component, "machine-qemu\\x2d")))
        enter_machine(workload, "vm", name);
    else if (is_scope && (name = text_after(component, "machine-lxc\\x2d")))
        enter_machine(workload, "lxc", name);
    else if ((name = text_after(component, "lxc.payload.")) ||
             (name = strcmp(text_of(&workload->scope), "/lxc") == 0 ? component : NULL))
        enter_named(workload, "lxc", name, true);
    else if ((name = text_after(component, "lxc.monitor.")))
        enter_named(workload, "monitor", name, true);
    else if ((name = text_after(component, "job_")) && strstr(text_of(&workload->scope), "slurm") && *name &&
             !name[strspn(name, DECIMAL_DIGITS)])
        enter_named(workload, "slurm", component, false);
    /* Nomad's `<allocation>.<task>`: tasks of different jobs share names, so there is no key. */
    else if (strspn(component, HEX_DIGITS "-") == UUID_LENGTH && component[UUID_LENGTH] == '.' &&
             strlen(component) > UUID_LENGTH + 1 + (is_scope ? strlen(".scope") : 0)) {
        name = component + UUID_LENGTH + 1;
        AUTO_FREE char *task =
            text_format("%.*s-%.8s", (int)(strlen(name) - (is_scope ? strlen(".scope") : 0)), name, component);
        workload->out_of_memory |= !task;
        enter_named(workload, "nomad", task ? task : "", false);
    } else
        return false;
    return true;
}

static bool is_unit(const char *component) {
    static const char *const suffixes[] = {".service", ".scope", ".socket", ".mount", ".swap"};
    for (size_t i = 0; i < N_ELEMENTS(suffixes); i++)
        if (ends_with(component, suffixes[i]))
            return true;
    return false;
}

static void descend_plainly(Workload *workload, const char *component) {
    bool is_slice = ends_with(component, ".slice"), named = is_slice || is_unit(component);
    const Buffer *above = named ? &workload->scope_label : &workload->label;
    if (named || above->size > 0)
        set(workload, &workload->label, "%s%s%s", text_of(above), slash_after(above), component);

    const char *key = text_of(&workload->key), *scope = text_of(&workload->scope);
    bool keyed = !workload->is_unknown && (*key || (named && !is_slice));
    if (keyed && (is_slice || (!named && ends_with(key, ".slice"))))
        set(workload, &workload->key, "%s/%s", key, component);
    else if (keyed)
        set(workload, &workload->key, "%s%s/%s", !*scope || *scope == '/' ? "unit:" : "", scope, component);

    /* A unit is the same in any slice, so slices stay out of the scope. */
    if (!is_slice)
        set(workload, &workload->scope, "%s/%s", scope, component);
    workload->is_pod = false;
}

int workload_descend(Workload *workload, const char *component, NameSource *source) {
    Id id;
    const char *rest = take_pod_uid(component, &id);
    if (rest) {
        enter_pod(workload, &id, source);
        /* `kubepods-burstable-pod<U_ID>.slice:cri-containerd:<ID64>` is the pod and its container in one. */
        rest = strrchr(rest, ':');
        if (rest)
            try_container(workload, rest + 1, source);
    } else if (!try_container(workload, component, source) && !try_guest(workload, component)) {
        descend_plainly(workload, component);
    }
    return workload->out_of_memory ? -ENOMEM : 0;
}
