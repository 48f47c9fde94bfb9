#include "eval/question_json.h"

#include "base/named.h"

void km_question_write(const km_question *question, const char *device, json_t *object) {
    json_object_set_new(object, "task", json_string(question->axis->name));
    if (question->axis->labels_nodes) {
        json_object_set_new(object, "steps", json_integer(question->steps));
        return;
    }
    json_object_set_new(object, "objective", json_string(question->objective->name));
    if (device)
        json_object_set_new(object, "device", km_json_string(device));
    if (question->work_group != KM_MISSING)
        json_object_set_new(object, "work_group", json_integer(question->work_group));
    if (question->launches > 1)
        json_object_set_new(object, "launches", json_integer(question->launches));
    if (!isnan(question->deadline_s))
        json_object_set_new(object, "deadline_s", json_real(question->deadline_s));
}

bool km_question_read(const json_t *object, km_question *question, GError **error) {
    *question = km_question_default();
    question->device = json_string_value(json_object_get(object, "device"));
    question->deadline_s = km_json_get_real(object, "deadline_s");
    if (json_object_get(object, "work_group"))
        question->work_group = km_json_get_int(object, "work_group");
    if (json_object_get(object, "launches"))
        question->launches = km_json_get_int(object, "launches");
    question->axis = km_named_find(km_axes, "task", km_json_get_text(object, "task"), error);
    if (question->axis && question->axis->labels_nodes)
        question->steps = km_json_get_int(object, "steps");
    else if (question->axis)
        question->objective =
            km_named_find(km_objectives, "objective", km_json_get_text(object, "objective"), error);
    return question->axis && question->objective && km_question_check(question, error);
}
