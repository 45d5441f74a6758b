#include "perfcmpctl/hooks/hook-cursor.h"

#include <fcntl.h>
#include <inttypes.h>
#include <pwd.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/file.h"
#include "base/text.h"

#define CURSOR_SIZE_LIMIT ((size_t)256 * 1024)

static char *user_state_folder(void) {
    const char *state = getenv("XDG_STATE_HOME"), *home = getenv("HOME");
    if (state && *state == '/')
        return text_format("%s/perfcmp", state);
    const struct passwd *user = home && *home ? NULL : getpwuid(geteuid());
    return text_format("%s/.local/state/perfcmp", user ? user->pw_dir : home ? home : "");
}

int cursor_default_path(const char *daemon, const char *hook_folder, char **ret, Error *error) {
    const char *service = getenv("STATE_DIRECTORY");
    if (service && *service) {
        *ret = text_format("%.*s/cursor", (int)strcspn(service, ":"), service);
        return *ret ? 0 : error_no_memory(error);
    }

    AUTO_FREE char *hooks = realpath(hook_folder, NULL);
    if (!hooks)
        return error_system(error, errno, "cannot read the hooks in %s", hook_folder);
    AUTO_FREE char *folder = user_state_folder();
    uint64_t hash = XXH64(hooks, strlen(hooks), XXH64(daemon, strlen(daemon), 0));
    AUTO_FREE char *path = folder ? text_format("%s/cursor-%016" PRIx64, folder, hash) : NULL;
    if (!path)
        return error_no_memory(error);
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        if (mkdir(path, 0700) < 0 && errno != EEXIST)
            return error_system(error, errno, "name a cursor with --cursor; cannot make %s", path);
    }
    *ret = TAKE_PTR(path);
    return 0;
}

int cursor_lock(const char *path, int *ret_fd, Error *error) {
    AUTO_FREE char *lock = text_format("%s.lock", path);
    if (!lock)
        return error_no_memory(error);
    AUTO_CLOSE int fd = open(lock, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (fd < 0)
        return error_system(error, errno, "cannot keep a cursor at %s", path);
    if (flock(fd, LOCK_EX | LOCK_NB) < 0)
        return error_set(error, EBUSY, "another follower uses the cursor %s", path);
    *ret_fd = take_fd(&fd);
    return 0;
}

int cursor_load(const char *path, HookQueue *queue, Error *error) {
    CLEANUP(buffer_clear) Buffer text = {0};
    int r = file_read(AT_FDCWD, path, CURSOR_SIZE_LIMIT, &text, error);
    if (r < 0)
        return r;
    AUTO_JSON json_object *tree = NULL;
    uint64_t sequence;
    r = json_parse_object(text.data, text.size, &tree, error);
    if (r == -ENOMEM)
        return r;
    if (r < 0 || !json_member_u64(tree, "sequence", &sequence))
        return error_set(error, EBADMSG, "%s is not a cursor", path);

    hook_queue_move(queue, sequence);
    for (size_t i = 0; i < queue->n_hooks; i++) {
        Hook *hook = &queue->hooks[i];
        AUTO_FREE char *key = text_escape(hook->name, strlen(hook->name));
        if (!key)
            return error_no_memory(error);
        json_member_u64(json_member(tree, "hooks", json_type_object), key, &hook->done_sequence);
        json_object *failures = json_member(json_member(tree, "failing", json_type_object), key, json_type_object);
        json_member_u64(failures, "attempts", &hook->n_attempts);
        json_member_u64(failures, "for_ns", &hook->failing_ns);
    }
    return 0;
}

int cursor_save(const char *path, const HookQueue *queue, Error *error) {
    CLEANUP(json_writer_clear) JsonWriter json = {0}, failing = {0};
    json_add_u64(&json, "sequence", queue->delivered_sequence);
    json_open_object(&json, "hooks");
    for (const Hook *hook = queue->hooks; hook < queue->hooks + queue->n_hooks; hook++) {
        AUTO_FREE char *key = text_escape(hook->name, strlen(hook->name));
        if (!key)
            return error_no_memory(error);
        json_add_u64(&json, key, hook->done_sequence);
        if (hook->n_attempts == 0 && hook->failing_ns == 0)
            continue;
        json_open_object(&failing, key);
        json_add_u64(&failing, "attempts", hook->n_attempts);
        json_add_u64(&failing, "for_ns", hook->failing_ns);
        json_close(&failing);
    }
    json_close(&json);

    AUTO_JSON json_object *failures = NULL, *tree = NULL;
    if (json_finish(&failing, &failures, error) < 0)
        return -ENOMEM;
    json_add_tree(&json, "failing", failures);
    size_t length;
    const char *text = json_finish(&json, &tree, error) < 0 ? NULL : json_serialize(tree, &length);
    return text ? file_replace_synced(path, text, length, 0600, error) : error_no_memory(error);
}
