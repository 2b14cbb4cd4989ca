/* Masking, and which values of a .env file are masked. */
#include <setjmp.h>

#include "common/os/encoding.h"
#include "confined/scribe/reading.h"
#include "rules/mask.h"

#include <cmocka.h>

#define X MASK_TEXT

static struct matcher *mask_of(struct strs values)
{
	struct matcher *mask = matcher_new();

	FOR_EACH (value, values)
		mask_add(mask, *value);
	return mask;
}

static void expect_masked(struct matcher *mask, const char *text, const char *wanted)
{
	OWNED(buf) struct buf out = {0};

	mask_apply(mask, bytes_of(text), &out);
	assert_string_equal(buf_text(&out), wanted);
}

static void no_part_of_a_value_shows(UNUSED void **state)
{
	struct matcher *mask = mask_of(STRS("abcdef", "abcdefgh", "efgh1234", "short", "trailing\n", "<<abcdef>>"));

	expect_masked(mask, "", "");
	expect_masked(mask, "abcdef", X);
	expect_masked(mask, "<abcdefgh> abcde short", "<" X "> abcde short");
	expect_masked(mask, "abcdefgh1234!", X "!");
	expect_masked(mask, "abcdefabcdef", X X);
	expect_masked(mask, "<<abcdef>> <<abcdef>", X " <<" X ">");
	expect_masked(mask, "trailing.", X ".");
	matcher_free(mask);
}

static void each_line_of_a_key_is_masked(UNUSED void **state)
{
	struct matcher *mask = mask_of(STRS("-----BEGIN KEY-----\nMIIEvQIBADANBgkqhkiG9w0B\n-----END KEY-----"));

	expect_masked(mask, "1:-----BEGIN KEY-----\n2:MIIEvQIBADANBgkqhkiG9w0B\n", "1:-----BEGIN KEY-----\n2:" X "\n");
	matcher_free(mask);
}

static void a_stream_is_masked_however_it_is_split(UNUSED void **state)
{
	const char *text = "x abcdab abcdabcdab y zzsecret abc";
	struct matcher *mask = mask_of(STRS("abcdab", "zzsecret"));

	for (size_t step = 1, n = strlen(text); step <= n; step++) {
		OWNED(buf) struct buf held = {0}, out = {0};

		for (size_t at = 0; at < n; at += step) {
			buf_add(&held, text + at, n - at < step ? n - at : step);

			size_t sure = held.n - mask_pending(mask, buf_bytes(&held));

			mask_apply(mask, (struct bytes){held.at, sure}, &out);
			buf_drop(&held, sure);
		}
		mask_apply(mask, buf_bytes(&held), &out);
		assert_string_equal(out.at, "x " X " " X " y " X " abc");
	}
	assert_int_equal(mask_pending(mask, bytes_of("a line\n")), 0);
	assert_int_equal(mask_pending(mask, bytes_of("a line\nzzsec")), 5);
	assert_int_equal(mask_pending(mask, bytes_of("a line\nother")), 5);
	matcher_free(mask);
}

/* Value by value, this text would take hours. */
static void values_chosen_to_be_slow_are_not(UNUSED void **state)
{
	OWNED(buf) struct buf text = {0}, out = {0};
	struct matcher *mask = matcher_new();

	memset(buf_reserve(&text, 8 * MIB), 'a', 8 * MIB);
	buf_commit(&text, 8 * MIB);
	for (int n = 6; n < 200000; n += 2000) {
		OWNED(mem) char *value = xformat("%.*sb", n, text.at);

		mask_add(mask, value);
	}
	mask_apply(mask, buf_bytes(&text), &out);
	assert_int_equal(out.n, text.n);
	assert_int_equal(mask_pending(mask, buf_bytes(&text)), 198007);
	matcher_free(mask);
}

static struct strs secrets_in(const char *name, struct bytes file, struct arena *arena)
{
	struct text_read read;

	assert_true(read_text(&(struct read_text){TEXT_DOTENV, file, name}, arena, &read, IGNORED));
	return read.values;
}

static void expect_secrets(struct bytes file, const char *wanted)
{
	OWNED(arena) struct arena arena = {0};
	OWNED(buf) struct buf found = {0};
	struct strs secrets = secrets_in(".env", file, &arena);

	FOR_EACH (secret, secrets)
		buf_printf(&found, "<%s>", *secret);
	assert_string_equal(buf_text(&found), wanted);
}

static void a_secret_is_found_however_it_is_written(UNUSED void **state)
{
	struct strs files =
	        STRS("API_KEY=s3cr#et", "export  API_KEY = s3cr#et  # mine\r\n", "\357\273\277api_key='s3cr#et'\r",
	             "\n\n\tapiKey=\"s3cr#et\" # \"x\"", "A=\"1\"\rDB_PASSWORD: s3cr#et", "# OLD_TOKEN=s3cr#et",
	             "# it's a note\nTOKEN=`s3cr#et`", "TOKEN=\"s3cr#et\nPORT=1", "TOKEN=\nURL_SIGNING_KEY=s3cr#et",
	             "DATABASE_URL=postgres://app:s3cr#et@db.example:5432/app");
	OWNED(buf) struct buf wide = {0};

	FOR_EACH (file, files)
		expect_secrets(bytes_of(*file), "<s3cr#et>");
	encoding_encode(CHARSET_UTF16LE, bytes_of("\xef\xbb\xbfTOKEN=s3cr#et\r\n"), &wide);
	expect_secrets(buf_bytes(&wide), "<s3cr#et>");
	expect_secrets(bytes_of("KEY=\"one\ntwo\"\nPASS=\"a\\\"b\""), "<one\ntwo><a\\\"b><a\"b>");
	expect_secrets(bytes_of("STRIPE=a1b2c3d4e5f6g7h8i9j0k\nHOOK=https://h.example/T1/a1b2c3d4e5f6g7h8i9j0"),
	               "<a1b2c3d4e5f6g7h8i9j0k><a1b2c3d4e5f6g7h8i9j0>");
}

static void ordinary_values_are_left_alone(UNUSED void **state)
{
	expect_secrets(
	        bytes_of("PORT=8080\nNODE_ENV=development\nDEBUG=true\nHOST=api.example.com\n"
	                 "MODEL=claude-3-5-sonnet-20241022\nTOKEN_TTL=3600000\nMAX_TOKENS=128000\n"
	                 "SECRET_FILE=/run/secrets/app\nDB_PASSWORD=postgres\nAPI_KEY=your-key-here\n"
	                 "AUTH_URL=https://login.example.com/oauth\nOTHER_KEY=${API_KEY}\nSSL_KEY=./certs/a.pem\n"
	                 "DATABASE_URL=postgres://postgres:postgres@localhost/app\nKEYBOARD=dvorak\n"
	                 "GIT_SHA=0123456789abcdef0123456789abcdef01234567\nTOKEN= # none yet\n"),
	        "");
}

static void templates_are_not_read(UNUSED void **state)
{
	OWNED(arena) struct arena arena = {0};

	assert_int_equal(secrets_in(".env.sampler", bytes_of("TOKEN=s3cr#et"), &arena).n, 1);
	assert_int_equal(secrets_in(".env.example", bytes_of("TOKEN=s3cr#et"), &arena).n, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(no_part_of_a_value_shows),
	        cmocka_unit_test(each_line_of_a_key_is_masked),
	        cmocka_unit_test(a_stream_is_masked_however_it_is_split),
	        cmocka_unit_test(a_secret_is_found_however_it_is_written),
	        cmocka_unit_test(ordinary_values_are_left_alone),
	        cmocka_unit_test(templates_are_not_read),
	        cmocka_unit_test(values_chosen_to_be_slow_are_not),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
