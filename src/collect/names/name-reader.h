/* The reader of the files in which the runtimes keep the names of pods and containers. It answers with a packed map. */
#pragma once

#include "collect/opener.h"
#include "model/workload.h"

/* The settings under [names]. */
typedef enum Place {
    PLACE_POD_LOGS,
    PLACE_CONTAINER_LOGS,
    PLACE_DOCKER,
    PLACE_PODMAN,
    PLACE_CONTAINERD,
    N_PLACES,
} Place;

extern const SettingsSection name_settings;

/* The main process chooses among the places of the settings only, so it cannot have anything else opened. */
typedef struct NameRequest {
    uint32_t place;
    uint32_t n_ids;
    char ids[OPENER_FD_LIMIT][CONTAINER_ID_LENGTH + 1]; /* they matter where each container has a file of its own */
} NameRequest;

extern const OpenerService name_reader_service;
