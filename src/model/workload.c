#include "model/workload.h"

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

void workload_reset(Workload *workload) {
    workload->label.size = workload->key.size = workload->scope.size = workload->scope_label.size = 0;
    workload->is_pod = workload->is_unknown = false;
}

static const char *text_of(const Buffer *buffer) {
    return buffer->size > 0 ? buffer->data : "";
}

static int copy(Buffer *to, const Buffer *from) {
    to->size = 0;
    return buffer_append(to, text_of(from), from->size);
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
static int enter(Workload *workload, bool known) {
    workload->is_unknown |= !known;
    workload->key.size = 0;
    int r = copy(&workload->scope_label, &workload->label);
    return r < 0 || workload->is_unknown ? r : copy(&workload->key, &workload->scope);
}

static int enter_pod(Workload *workload, const Id *uid, NameSource *source) {
    PodName name = source->pod(source, uid->text);
    /* A pod is the same in any QoS class. */
    workload_reset(workload);
    workload->is_pod = true;
    int r = name.pod ? buffer_printf(&workload->label, "%s/%s", name.namespace, name.pod)
                     : buffer_printf(&workload->label, "pod-%.8s", uid->text);
    if (r >= 0 && name.pod)
        r = buffer_printf(&workload->scope, "pod:%s/%.*s", name.namespace, (int)pod_prefix_length(name.pod), name.pod);
    return r < 0 ? r : enter(workload, name.pod != NULL);
}

static int start_label(Workload *workload) {
    int r = copy(&workload->label, &workload->scope_label);
    return r < 0 || workload->label.size == 0 ? r : buffer_append(&workload->label, "/", 1);
}

/* `kind` tells a container from its monitor, and from a machine of the same name. */
static int enter_named(Workload *workload, const char *kind, const char *name, int length, bool known) {
    bool in_pod = workload->is_pod;
    bool is_monitor = strcmp(kind, "monitor") == 0;
    workload->is_pod = false;
    int r = start_label(workload);
    if (r >= 0)
        r = buffer_printf(&workload->label, "%.*s%s", length, name, is_monitor ? " (monitor)" : "");
    if (r >= 0 && in_pod && !is_monitor)
        r = buffer_printf(&workload->scope, "/%.*s", length, name);
    else if (r >= 0)
        r = buffer_printf(&workload->scope, "%s%s:%.*s", workload->scope.size ? "/" : "", kind, length, name);
    return r < 0 ? r : enter(workload, known);
}

/* Returns 1 if the component is a container or its monitor. */
static int try_container(Workload *workload, const char *component, NameSource *source) {
    static const struct {
        const char *prefix;
        const char *kind;
        ContainerRuntime runtime;
    } shapes[] = {
        {"", "docker", RUNTIME_DOCKER},
        {"docker-", "docker", RUNTIME_DOCKER},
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
        const char *name =
            source->container(source, workload->is_pod ? RUNTIME_KUBERNETES : shapes[i].runtime, id.text);
        /* Docker's and Podman's own short form of an id. */
        int r =
            enter_named(workload, shapes[i].kind, name ? name : id.text, name ? (int)strlen(name) : 12, name != NULL);
        return r < 0 ? r : 1;
    }
    return 0;
}

/* libvirt numbers a machine anew at each start: `machine-qemu\x2d7\x2dweb\x2d1.scope` is the machine web-1. */
static int enter_machine(Workload *workload, const char *kind, const char *escaped) {
    size_t n_digits = strspn(escaped, DECIMAL_DIGITS);
    if (n_digits > 0 && text_after(escaped + n_digits, "\\x2d"))
        escaped += n_digits + strlen("\\x2d");
    AUTO_FREE char *name = strndup(escaped, strlen(escaped) - strlen(".scope"));
    if (!name)
        return -ENOMEM;
    for (char *at = name; (at = strstr(at, "\\x2d")); at++) {
        *at = '-';
        memmove(at + 1, at + 4, strlen(at + 4) + 1);
    }
    return enter_named(workload, kind, name, (int)strlen(name), true);
}

/* Returns 1 if the component is a virtual machine, a system container or a batch job. */
static int try_guest(Workload *workload, const char *component) {
    const char *name;
    bool is_scope = ends_with(component, ".scope");
    int r;
    if (is_scope && (name = text_after(component, "machine-qemu\\x2d")))
        r = enter_machine(workload, "vm", name);
    else if (is_scope && (name = text_after(component, "machine-lxc\\x2d")))
        r = enter_machine(workload, "lxc", name);
    else if ((name = text_after(component, "lxc.payload.")) ||
             (name = strcmp(text_of(&workload->scope), "/lxc") == 0 ? component : NULL))
        r = enter_named(workload, "lxc", name, (int)strlen(name), true);
    else if ((name = text_after(component, "lxc.monitor.")))
        r = enter_named(workload, "monitor", name, (int)strlen(name), true);
    else if ((name = text_after(component, "job_")) && strstr(text_of(&workload->scope), "slurm") && *name &&
             !name[strspn(name, DECIMAL_DIGITS)])
        r = enter_named(workload, "slurm", component, (int)strlen(component), false);
    /* Nomad's `<allocation>.<task>`: tasks of different jobs share names, so there is no key. */
    else if (strspn(component, HEX_DIGITS "-") == UUID_LENGTH && component[UUID_LENGTH] == '.' &&
             strlen(component) > UUID_LENGTH + 1 + (is_scope ? strlen(".scope") : 0)) {
        name = component + UUID_LENGTH + 1;
        AUTO_FREE char *task =
            text_format("%.*s-%.8s", (int)(strlen(name) - (is_scope ? strlen(".scope") : 0)), name, component);
        r = task ? enter_named(workload, "nomad", task, (int)strlen(task), false) : -ENOMEM;
    } else
        return 0;
    return r < 0 ? r : 1;
}

static bool is_unit(const char *component) {
    static const char *const suffixes[] = {".service", ".scope", ".socket", ".mount", ".swap"};
    for (size_t i = 0; i < N_ELEMENTS(suffixes); i++)
        if (ends_with(component, suffixes[i]))
            return true;
    return false;
}

static int descend_plainly(Workload *workload, const char *component) {
    /* A unit is the same in any slice, so slices stay out of the scope. */
    bool is_slice = ends_with(component, ".slice"), named = is_slice || is_unit(component);
    int r = 0;
    if (named)
        r = start_label(workload);
    else if (workload->label.size > 0)
        r = buffer_append(&workload->label, "/", 1);
    if (r >= 0 && (named || workload->label.size > 0))
        r = buffer_printf(&workload->label, "%s", component);

    bool keyed = !workload->is_unknown && (workload->key.size > 0 || (named && !is_slice));
    bool after_slice = ends_with(text_of(&workload->key), ".slice");
    if (r >= 0 && keyed && (is_slice || (after_slice && !named)))
        r = buffer_printf(&workload->key, "/%s", component);
    else if (r >= 0 && keyed) {
        workload->key.size = 0;
        r = buffer_printf(&workload->key, "%s%s/%s",
                          workload->scope.size == 0 || workload->scope.data[0] == '/' ? "unit:" : "",
                          text_of(&workload->scope), component);
    }
    workload->is_pod = false;
    return r < 0 || is_slice ? r : buffer_printf(&workload->scope, "/%s", component);
}

int workload_descend(Workload *workload, const char *component, NameSource *source) {
    Id id;
    const char *rest = take_pod_uid(component, &id);
    if (rest) {
        int r = enter_pod(workload, &id, source);
        /* `kubepods-burstable-pod<U_ID>.slice:cri-containerd:<ID64>` is the pod and its container in one. */
        rest = strrchr(rest, ':');
        if (r >= 0 && rest)
            r = try_container(workload, rest + 1, source);
        return MIN(r, 0);
    }
    int r = try_container(workload, component, source);
    if (r == 0)
        r = try_guest(workload, component);
    return r == 0 ? descend_plainly(workload, component) : MIN(r, 0);
}
