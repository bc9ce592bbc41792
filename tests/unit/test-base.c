// SPDX-License-Identifier: GPL-2.0
#include "base/pool.h"
#include "base/text.h"
#include "base/unit-name.h"
#include "harness.h"

static void assert_escaped(const char *bytes, const char *expected)
{
	CLEANUP(freep) char *text = text_escape(bytes);

	assert_string_equal(text, expected);
}

TEST(printable_utf8_is_not_escaped)
{
	assert_escaped("", "");
	assert_escaped("kworker/0:1 é€😀", "kworker/0:1 é€😀");
}

TEST(what_steers_a_terminal_is_escaped)
{
	assert_escaped("a\n\033[2J\177", "a\\x0a\\x1b[2J\\x7f");
	assert_escaped("\xc2\x9b", "\\xc2\\x9b");
	assert_escaped("\xe2\x80\xa8", "\\xe2\\x80\\xa8");
}

TEST(what_sd_bus_refuses_is_escaped)
{
	assert_escaped("cut\xe2\x82", "cut\\xe2\\x82");
	assert_escaped("\xc0\xaf", "\\xc0\\xaf");
	assert_escaped("\xed\xa0\x80", "\\xed\\xa0\\x80");
	assert_escaped("\xef\xbf\xbe", "\\xef\\xbf\\xbe");
	assert_escaped("\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80");
}

TEST(escaping_twice_changes_nothing)
{
	for (int i = 0; i < 10000; i++) {
		char bytes[9] = {}, text[TEXT_SIZE(8)];

		for (size_t k = 0; k < 8; k++)
			bytes[k] = random_below(255) + 1;
		text_escape_into(text, bytes);
		assert_escaped(text, text);
	}
}

typedef struct Item {
	uint64_t key, value;
} Item;

TEST(a_table_agrees_with_an_array_through_random_changes)
{
	CLEANUP(table_clear) Table table = TABLE_OF(Item);
	uint64_t oracle[380] = {};
	uint32_t n = 0;

	for (uint64_t step = 1; step <= 100000; step++) {
		uint64_t key = random_below(ELEMENTSOF(oracle));
		const Item *found = table_find(&table, &key);

		assert_int_equal(found ? found->value : 0, oracle[key]);
		n -= oracle[key] != 0;
		/* By turns nearly full and nearly empty. */
		if (random_below(10) < (step / 5000 % 2 ? 9 : 1)) {
			table_remove(&table, &key);
			oracle[key] = 0;
		} else {
			Item *item = table_at(&table, table_add(&table, &key));

			assert_int_equal(item->value, oracle[key]);
			item->value = oracle[key] = step;
			n++;
		}
		assert_int_equal(table.n, n);
	}
}

TEST(a_stored_table_with_a_key_twice_is_refused)
{
	CLEANUP(table_clear) Table table = TABLE_OF(Item);
	CLEANUP(buffer_clear) Buffer bytes = {};
	Reader in;

	buffer_put_blob(&bytes, (Item[]){ { 1, 2 }, { 1, 3 } }, 2 * sizeof(Item));
	in = reader_of(bytes.data, bytes.size);
	assert_int_equal(table_decode(&table, &in), -EBADMSG);
}

TEST(a_pool_keeps_each_string_once_under_an_id_that_survives_storage)
{
	CLEANUP(pool_clear) Pool pool = {};
	CLEANUP(pool_clear) Pool copy = {};
	CLEANUP(buffer_clear) Buffer bytes = {};
	char name[16];
	Reader in;

	pool_init(&pool);
	pool_init(&copy);
	for (int i = 0; i < 2000; i++) {
		snprintf(name, sizeof(name), "%d", i % 1000);
		assert_int_equal(pool_add(&pool, name), i % 1000);
	}

	pool_encode(&pool, &bytes);
	in = reader_of(bytes.data, bytes.size);
	assert_ok(pool_decode(&copy, &in));
	assert_string_equal(pool_get(&copy, 567), "567");
	assert_int_equal(pool_add(&copy, "999"), 999);
	assert_int_equal(pool_add(&copy, ""), 1000);
}

TEST(a_stored_pool_without_its_last_nul_is_refused)
{
	CLEANUP(pool_clear) Pool pool = {};
	CLEANUP(buffer_clear) Buffer bytes = {};
	Reader in;

	pool_init(&pool);
	buffer_put_blob(&bytes, "a\0b", 3);
	in = reader_of(bytes.data, bytes.size);
	assert_int_equal(pool_decode(&pool, &in), -EBADMSG);
}

/* The expected names are those that `systemd-escape --mangle` prints. */
TEST(a_units_name_is_completed_as_by_systemctl)
{
	static const char *const names[][2] = {
		{ "dbus", "dbus.service" },
		{ "dbus.socket", "dbus.socket" },
		{ "getty@tty1", "getty@tty1.service" },
		{ "php8.2-fpm", "php8.2-fpm.service" },
		{ "a b/é", "a\\x20b-\\xc3\\xa9.service" },
		{ "/", "-.mount" },
		{ "/var//my-log/", "var-my\\x2dlog.mount" },
		{ "/.snapshots/./.a", "\\x2esnapshots-.a.mount" },
		{ "/dev/disk/by-label/x", "dev-disk-by\\x2dlabel-x.device" },
	};

	for (size_t i = 0; i < ELEMENTSOF(names); i++) {
		CLEANUP(freep) char *name = unit_name_complete(names[i][0]);

		assert_string_equal(name, names[i][1]);
	}
}

TEST(a_glob_of_units_is_left_as_it_is)
{
	CLEANUP(freep) char *glob = unit_name_complete("dev-by\\x2d*");

	assert_true(unit_name_matches(glob, "dev-by\\x2dlabel.device"));
	assert_false(unit_name_matches(glob, "dev-sda.device"));
	assert_true(unit_name_matches("[none]", "[none]"));
}
