/* Names and keys from cgroup paths. */
#include "decode/container-names.h"
#include "model/workload.h"
#include "tests/support/unit.h"

#define HEX16 "0123456789abcdef"
#define ID_A "aaaaaaaaaaaaaaaa" HEX16 HEX16 HEX16
#define ID_B "bbbbbbbbbbbbbbbb" HEX16 HEX16 HEX16
#define ID_UNKNOWN "cccccccccccccccc" HEX16 HEX16 HEX16
#define ID_ECS "dddddddddddddddd" HEX16 HEX16 HEX16
#define ID_SWARM "eeeeeeeeeeeeeeee" HEX16 HEX16 HEX16
#define UID_A "aaaaaaaa-1111-2222-3333-444444444444"
#define UNDERSCORED_A "aaaaaaaa_1111_2222_3333_444444444444"
#define UID_B "bbbbbbbb-1111-2222-3333-444444444444"
#define UID_UNKNOWN "cccccccc-1111-2222-3333-444444444444"

typedef struct Disk {
    NameSource source;
    NameMap pods;
    NameMap containers[4];
} Disk;

static PodName find_pod(NameSource *source, const char *uid) {
    const NameMap *pods = &((Disk *)source)->pods;
    return (PodName){name_map_get(pods, uid, 0), name_map_get(pods, uid, 1)};
}

static ContainerName find_container(NameSource *source, ContainerRuntime runtime, const char *id) {
    return name_map_get_container(&((Disk *)source)->containers[runtime], id);
}

static void disk_clear(Disk *disk) {
    name_map_clear(&disk->pods);
    for (size_t i = 0; i < N_ELEMENTS(disk->containers); i++)
        name_map_clear(&disk->containers[i]);
}

static void disk_fill(Disk *disk) {
    static const char *const folders[] = {"shop_web-7d4b9c8f6d-x2k9p_" UID_A,
                                          "shop_web-5f6c7b9d44-q8wzt_" UID_B,
                                          "kube-system_etcd-node1_" HEX16 HEX16,
                                          UID_UNKNOWN,
                                          ".",
                                          "a_b"};
    /* The second is cut short, as a long name would be. */
    static const char *const logs[] = {"web-7d4b9c8f6d-x2k9p_shop_nginx-proxy-" ID_A ".log",
                                       "web-5f6c7b9d44-q8wzt_shop_nginx-proxy-bbbbbbbbbbbbbb.log", "-", "x_y-1"};
    static const char docker[] = "{\"ID\":\"" ID_A "\",\"Config\":{\"Name\":\"no\"},\"Name\":\"/db\\u001b\"}";
    static const char podman[] = "[1,{\"names\":[]},{\"id\":\"" ID_A "\",\"names\":[\"cache\"]}]";
    *disk = (Disk){{find_pod, find_container}};
    for (size_t i = 0; i < N_ELEMENTS(folders); i++)
        require(name_map_add_pod_folder(&disk->pods, folders[i]) >= 0);
    for (size_t i = 0; i < N_ELEMENTS(logs); i++)
        require(name_map_add_container_log(&disk->containers[RUNTIME_KUBERNETES], logs[i]) >= 0);
    require(name_map_add_container_json(&disk->containers[RUNTIME_DOCKER], ID_A, docker, strlen(docker)) >= 0);
    require(name_map_add_container_json(&disk->containers[RUNTIME_PODMAN], NULL, podman, strlen(podman)) >= 0);

    static const struct {
        ContainerRuntime runtime;
        const char *id;
        const char *json;
    } labelled[] = {
        {RUNTIME_DOCKER, ID_ECS,
         "{\"Name\":\"/ecs-shop-7-web-e4f1\",\"Config\":{\"Labels\":{\"com.amazonaws.ecs.container-name\":\"web\","
         "\"com.amazonaws.ecs.task-definition-family\":\"shop\"}}}"},
        {RUNTIME_DOCKER, ID_SWARM,
         "{\"Name\":\"/api.1.x7k\",\"Config\":{\"Labels\":{\"com.docker.swarm.service.name\":\"api\"}}}"},
        {RUNTIME_DOCKER, ID_B,
         "{\"Name\":\"/shop-db-2\",\"Config\":{\"Labels\":{\"com.docker.compose.project\":\"shop\","
         "\"com.docker.compose.service\":\"db\"}}}"},
        {RUNTIME_NERDCTL, ID_A, "{\"annotations\":{\"nerdctl/name\":\"queue\"}}"},
    };
    for (size_t i = 0; i < N_ELEMENTS(labelled); i++) {
        CLEANUP(name_map_clear) NameMap read = {0};
        CLEANUP(buffer_clear) Buffer packed = {0};
        require(name_map_add_container_json(&read, labelled[i].id, labelled[i].json, strlen(labelled[i].json)) == 0);
        require(name_map_pack(&read, &packed) == 0 &&
                name_map_add_packed(&disk->containers[labelled[i].runtime], &packed) == 0);
    }
}

#define USER "/user.slice/user-1000.slice/user@1000.service"
#define BURSTABLE "/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod" UNDERSCORED_A ".slice"
#define POD_A "shop/web-7d4b9c8f6d-x2k9p"

static const char *const cases[][3] = {
    {"/plain/group", "", ""},
    {"/system.slice", "system.slice", ""},
    {"/system.slice/ssh.service", "ssh.service", "unit:/ssh.service"},
    {"/other.slice/ssh.service", "ssh.service", "unit:/ssh.service"},
    {"/system.slice/ssh.service/worker", "ssh.service/worker", "unit:/ssh.service/worker"},
    {"/system.slice/system-getty.slice/getty@tty1.service", "getty@tty1.service", "unit:/getty@tty1.service"},
    {USER "/app.slice", "app.slice", "unit:/user@1000.service/app.slice"},
    {USER "/app.slice/ssh.service", "ssh.service", "unit:/user@1000.service/ssh.service"},
    {"/system.slice/docker-" ID_A ".scope", "db\\x{1B}", "docker:db\\x{1B}"},
    {"/docker/" ID_A, "db\\x{1B}", "/docker/docker:db\\x{1B}"},
    {"/ecs/" HEX16 HEX16 "/" ID_ECS, "ecs-shop-7-web-e4f1", "ecs:shop/web"},
    {"/ecstasks.slice/ecstasks-" HEX16 HEX16 ".slice/docker-" ID_ECS ".scope", "ecs-shop-7-web-e4f1", "ecs:shop/web"},
    {"/docker/" ID_SWARM, "api.1.x7k", "swarm:api"},
    {"/system.slice/docker-" ID_B ".scope/init", "shop-db-2/init", "compose:shop/db/init"},
    {"/system.slice/nerdctl-" ID_A ".scope", "queue", "docker:queue"},
    {"/docker/" ID_UNKNOWN "/system.slice/ssh.service", "cccccccccccc/ssh.service", ""},
    {"/system.slice/shm-" ID_A ".mount", "shm-" ID_A ".mount", "unit:/shm-" ID_A ".mount"},
    {"/machine.slice/libpod-" ID_A ".scope", "cache", "podman:cache"},
    {"/machine.slice/libpod-" ID_A ".scope/container", "cache/container", "podman:cache/container"},
    {"/machine.slice/libpod-conmon-" ID_A ".scope", "cache (monitor)", "monitor:cache"},
    {"/kubepods.slice/kubepods-burstable.slice", "kubepods-burstable.slice", ""},
    {BURSTABLE, POD_A, "pod:shop/web"},
    {BURSTABLE "/cri-containerd-" ID_A ".scope", POD_A "/nginx-proxy", "pod:shop/web/nginx-proxy"},
    {BURSTABLE "/docker-" ID_A ".scope", POD_A "/nginx-proxy", "pod:shop/web/nginx-proxy"},
    {BURSTABLE "/crio-" ID_A ".scope/container", POD_A "/nginx-proxy/container", "pod:shop/web/nginx-proxy/container"},
    {BURSTABLE "/crio-conmon-" ID_A ".scope", POD_A "/nginx-proxy (monitor)", "pod:shop/web/monitor:nginx-proxy"},
    {BURSTABLE "/cri-containerd-" ID_UNKNOWN, POD_A "/cccccccccccc", ""},
    {"/kubepods/besteffort/pod" UID_B "/" ID_B, "shop/web-5f6c7b9d44-q8wzt/nginx-proxy", "pod:shop/web/nginx-proxy"},
    {"/kubepods/burstable/pod" HEX16 HEX16, "kube-system/etcd-node1", "pod:kube-system/etcd-node1"},
    {"/kubepods/pod" UID_UNKNOWN "/" ID_A, "pod-cccccccc/nginx-proxy", ""},
    {"/kubelet.slice/kubelet-kubepods.slice/kubelet-kubepods-pod" UNDERSCORED_A ".slice", POD_A, "pod:shop/web"},
    {"/system.slice/containerd.service/kubepods-burstable-pod" UNDERSCORED_A ".slice:cri-containerd:" ID_A,
     POD_A "/nginx-proxy", "pod:shop/web/nginx-proxy"},
    {"/machine.slice/machine-qemu\\x2d12\\x2dweb\\x2d1.scope/libvirt/emulator", "web-1/libvirt/emulator",
     "vm:web-1/libvirt/emulator"},
    {"/machine.slice/machine-lxc\\x2dmail.scope", "mail", "lxc:mail"},
    {"/lxc/mail", "mail", "/lxc/lxc:mail"},
    {"/lxc.payload.mail/system.slice/ssh.service", "mail/ssh.service", "lxc:mail/ssh.service"},
    {"/lxc.monitor.mail", "mail (monitor)", "monitor:mail"},
    {"/system.slice/slurmstepd.scope/job_42/step_0/user", "job_42/step_0/user", ""},
    {"/nomad.slice/share.slice/" UID_A ".redis.scope", "redis-aaaaaaaa", ""},
};

TEST(paths_give_their_labels_and_keys) {
    CLEANUP(disk_clear) Disk disk;
    CLEANUP(workload_clear) Workload workload = {0};
    disk_fill(&disk);
    for (size_t i = 0; i < N_ELEMENTS(cases); i++) {
        AUTO_FREE char *path = strdup(cases[i][0]);
        require(path);
        workload_clear(&workload);
        for (char *rest = path + 1; rest;)
            require(workload_descend(&workload, strsep(&rest, "/"), &disk.source) >= 0);
        assert_string_equal(workload.label.size ? workload.label.data : "", cases[i][1]);
        assert_string_equal(workload.key.size ? workload.key.data : "", cases[i][2]);
    }
}

TEST(only_generated_suffixes_leave_a_pod_name) {
    static const char *const names[][2] = {
        {"web-7d4b9c8f6d-x2k9p", "web"},
        {"node-exporter-x2k9p", "node-exporter"},
        {"backup-29031840-q8wzt", "backup"},
        {"postgres-0", "postgres-0"},
        {"kube-proxy", "kube-proxy"},
        {"redis-cache-store", "redis-cache-store"},
        {"x2k9p", "x2k9p"},
        {"a-service-whose-name-is-so-long-that-it-gets-cut-here-7d4bx2k9p",
         "a-service-whose-name-is-so-long-that-it-gets-cut-here"},
    };
    for (size_t i = 0; i < N_ELEMENTS(names); i++)
        assert_int_equal(pod_prefix_length(names[i][0]), strlen(names[i][1]));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(paths_give_their_labels_and_keys),
        cmocka_unit_test(only_generated_suffixes_leave_a_pod_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
