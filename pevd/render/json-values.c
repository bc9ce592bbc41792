/* SPDX-License-Identifier: GPL-2.0 */
#include "render/json.h"

void json_set_amount(json_object *to, const char *key, int64_t amount)
{
	json_set(to, key, known(amount) ? json_object_new_int64(amount) : NULL);
}

void json_set_text(json_object *to, const char *key, const char *text)
{
	json_set(to, key, text ? json_object_new_string(text) : NULL);
}

void json_add_amount(json_object *to, const char *key, int64_t amount)
{
	if (known(amount))
		json_set_signed(to, key, amount);
}

void json_add_text(json_object *to, const char *key, const char *text)
{
	if (text)
		json_set_string(to, key, text);
}

void json_set_bool(json_object *to, const char *key, bool value)
{
	json_set(to, key, json_object_new_boolean(value));
}

json_object *json_of_names(Names names)
{
	json_object *list = json_object_new_array();

	FOR_EACH(name, names)
		json_append(list, json_object_new_string(*name));
	return list;
}

json_object *json_of_numbers(Numbers numbers)
{
	json_object *list = json_object_new_array();

	FOR_EACH(number, numbers)
		json_append(list, json_object_new_int64(*number));
	return list;
}

json_object *json_of_scalar(Scalar scalar)
{
	if (!scalar.text)
		return NULL;
	if (!scalar.is_number)
		return json_object_new_string(scalar.text);

	return scalar.text[0] == '-' ? json_object_new_int64(strtoll(scalar.text, NULL, 10)) :
				       json_object_new_uint64(strtoull(scalar.text, NULL, 10));
}

json_object *json_as_printed(json_object *value)
{
	const char *text = json_object_to_json_string_ext(value, JSON_C_TO_STRING_NOSLASHESCAPE);
	json_object *printed = text ? json_object_new_string(text) : NULL;

	if (!printed)
		return value;

	json_object_set_serializer(printed, json_object_userdata_to_json_string,
				   (char *)json_object_get_string(printed), NULL);
	json_object_put(value);
	return printed;
}
