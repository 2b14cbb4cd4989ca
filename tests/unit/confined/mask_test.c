/* Masking, and which values of a .env file are masked. */
#include <setjmp.h>

#include "common/os/encoding.h"
#include "confined/scribe/reading.h"
#include "rules/key_block.h"
#include "rules/mask.h"

#include <cmocka.h>

#define X MASK_TEXT

static struct matcher *mask_of(struct strs values)
{
	struct matcher *mask = matcher_new();

	FOR_EACH (value, values)
		mask_add(mask, *value, 0);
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
	const char *text = "x abcdab abcdabcdab y zzsecret abc K=wordly, wordly and more";
	struct matcher *mask = mask_of(STRS("abcdab", "zzsecret"));

	mask_add(mask, "K=wordly", 2);
	for (size_t step = 1, n = strlen(text); step <= n; step++) {
		OWNED(buf) struct buf held = {0}, out = {0};

		for (size_t at = 0; at < n; at += step) {
			buf_add(&held, text + at, n - at < step ? n - at : step);

			size_t sure = held.n - mask_pending(mask, buf_bytes(&held));

			mask_apply(mask, (struct bytes){held.at, sure}, &out);
			buf_drop(&held, sure);
		}
		mask_apply(mask, buf_bytes(&held), &out);
		assert_string_equal(out.at, "x " X " " X " y " X " abc K=" X ", wordly and more");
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

		mask_add(mask, value, 0);
	}
	mask_apply(mask, buf_bytes(&text), &out);
	assert_int_equal(out.n, text.n);
	assert_int_equal(mask_pending(mask, buf_bytes(&text)), 198007);
	matcher_free(mask);
}

static struct mask_value_list secrets_in(const char *name, struct bytes file, struct arena *arena)
{
	struct text_read read;

	assert_true(read_text(&(struct read_text){TEXT_SECRETS, file, name}, arena, &read, IGNORED));
	return read.secrets;
}

static void expect_secrets(struct bytes file, const char *wanted)
{
	OWNED(arena) struct arena arena = {0};
	OWNED(buf) struct buf found = {0};
	struct mask_value_list secrets = secrets_in(".env", file, &arena);

	FOR_EACH (secret, secrets)
		buf_printf(&found, "<%s>", secret->value);
	assert_string_equal(buf_text(&found), wanted);
}

/* What is shown of `text`, once `file` has been read. */
static void expect_shown(const char *name, const char *file, const char *text, const char *wanted)
{
	OWNED(arena) struct arena arena = {0};
	struct mask_value_list secrets = secrets_in(name, bytes_of(file), &arena);
	struct matcher *mask = matcher_new();

	FOR_EACH (secret, secrets)
		mask_add(mask, secret->value, (size_t)secret->shown);
	expect_masked(mask, text, wanted);
	matcher_free(mask);
}

/* `form` has a %s where the password is. */
static void expect_password(const char *name, const char *form, const char *password)
{
	const char *at = strstr(form, "%s");
	OWNED(mem) char *file = xformat("%.*s%s%s", (int)(at - form), form, password, at + 2);
	OWNED(mem) char *shown = xformat("%.*s" X "%s", (int)(at - form), form, at + 2);

	expect_shown(name, file, file, shown);
}

static void a_secret_is_found_however_it_is_written(UNUSED void **state)
{
	struct strs files =
	        STRS("API_KEY=s3cr#et", "export  API_KEY = s3cr#et  # mine\r\n", "\357\273\277api_key='s3cr#et'\r",
	             "\n\n\tapiKey=\"s3cr#et\" # \"x\"", "A=\"1\"\rDB_PASSWORD: s3cr#et", "# OLD_TOKEN=s3cr#et",
	             "# it's a note\nTOKEN=`s3cr#et`", "TOKEN=\"s3cr#et\nPORT=1", "TOKEN=\nURL_SIGNING_KEY=s3cr#et",
	             "DATABASE_URL=postgres://app:s3cr#et@db.example:5432/app", "set KEY=s3cr#et\r\n",
	             "@SET \"API_KEY=s3cr#et\"", "setx TOKEN s3cr#et", "set -gx TOKEN s3cr#et",
	             "$Env:TOKEN = 's3cr#et'", "declare -x TOKEN=s3cr#et", "set -e\nTOKEN=s3cr#et");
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

static void a_password_inside_a_value_is_found(UNUSED void **state)
{
	struct strs forms = STRS("DB=jdbc:postgresql://db:5432/app?user=app&password=%s&ssl=true",
	                         "DB=jdbc:sqlserver://db:1433;user=sa;password=%s;encrypt=true",
	                         "DB=\"Server=a;Password=%s;Encrypt=true\"", "DB=Server=a; User Id=b; Pwd={%s}",
	                         "DB='host=db password=%s dbname=app'", "DB=root:%s@tcp(db:3306)/app",
	                         "DB=jdbc:oracle:thin:app/%s@//db:1521/x",
	                         "SENTRY_DSN=https://%s@o1.ingest.sentry.io/2", "ERRORS=https://%s@sentry.example/2");

	FOR_EACH (form, forms) {
		expect_password(".env", *form, "Tr0ub@dor");
		expect_password(".env", *form, "sunshine");
	}
	expect_password(".env", "DB=Server=a;Password=%s", "two w0rds&more");
	expect_password(".env", "SLACK_WEBHOOK_URL=https://hooks.example/T0/B0/%s", "QwErTyUiOpAsDfGhJkLzXcVb");
}

static void a_word_is_masked_only_behind_its_name(UNUSED void **state)
{
	const char *file =
	        "export DB_PASSWORD='sunshine'\nURL=mysql://shopper:shopper@db\nPIN_KEY=123456\nPASS=qxzvbnmkt";

	expect_shown(".env", file, "sunshine for a shopper, 1234567", "sunshine for a shopper, 1234567");
	expect_shown(".env", file, "DB_PASSWORD=sunshine qxzvbnmkt", "DB_PASSWORD=" X " " X);
	expect_shown(".env", file, file,
	             "export DB_PASSWORD='" X "'\nURL=mysql://shopper:" X "@db\nPIN_KEY=" X "\nPASS=" X);
}

static void other_stores_are_read_too(UNUSED void **state)
{
	expect_password(".npmrc", "registry=https://r.example/\n//r.example/:_authToken=%s\n", "abc-123");
	expect_password(".netrc", "machine example.org\n  login ann\n  password %s\n", "abc-123");
	expect_password(".pgpass", "db:5432:*:ann:%s\n", "abc:123");
	expect_password(".git-credentials", "https://ann:%s@example.org\n", "abc-123");
	expect_password("master.key", "%s\n", "0123456789abcdef");
	expect_password("passwords.csv", "name,url,username,password,note\r\n\"a,\nb\",c,ann,\"%s\",d\r\n",
	                "ab,\"\"c1");
	expect_password("passwords.csv", "Username;Password\n\nann;%s\nbob\n", "sunshine");
	expect_password("secrets.json", "{\"items\": [{\"name\": \"example\", \"password\": \"%s\"}]}", "ab\\\"c12");
}

/* No key, but of a key's form. */
#define BEGIN "-----BEGIN RSA PRIVATE KEY-----"
#define END "-----END RSA PRIVATE KEY-----"
#define LINE "MIIEvQIBADANBgkqhkiG9w0BAQEFAASC/KcwggSjAgEAAoIBAQC7Zx0q+TqLm3Vw"
#define LAST "Qk9EWQxy1A=="

static void expect_filtered(const char *text, const char *wanted)
{
	for (size_t step = 1, n = strlen(text); step <= n; step++) {
		OWNED(key_filter) struct key_filter filter = {0};
		OWNED(buf) struct buf out = {0};

		for (size_t at = 0; at < n; at += step)
			key_filter_add(&filter, (struct bytes){text + at, n - at < step ? n - at : step},
			               n - at <= step, &out);
		assert_string_equal(buf_text(&out), wanted);
	}
}

#define EXPECT_KEY(before, between, after) \
	expect_filtered(before BEGIN between LINE between LINE between LAST between END after LINE, \
	                before BEGIN between X between X between X between END after LINE)

static void a_key_is_masked_by_its_form_however_it_is_shown(UNUSED void **state)
{
	EXPECT_KEY("", "\n", "\n");
	EXPECT_KEY("", "\r\n", "\r\n");
	EXPECT_KEY("", " ", " ");
	EXPECT_KEY("+", "\n+", "\n");
	EXPECT_KEY("-", "\n-", "\n");
	EXPECT_KEY("     1\t", "\n     2\t", "\n");
	EXPECT_KEY("a.yml:1:  ", "\nProjects/src/main/resources/config/production/tls.yml:2:  ", "\n");
	EXPECT_KEY("{\"private_key\": \"", "\\n", "\\n\", \"");
	EXPECT_KEY("\\\"", "\\\\r\\\\n", "\\\"");
	EXPECT_KEY("key = \"", "\\n\" +\n\t\"", "\";\n");
	expect_filtered(BEGIN "\\n" LINE "\\/" LINE "\\n" END, BEGIN "\\n" X "\\n" END);
	expect_filtered(BEGIN "\n" LINE, BEGIN "\n" X);
	expect_filtered("Private-Lines: 1\n" LINE "\nPrivate-MAC: 0", "Private-Lines: 1\n" X "\nPrivate-MAC: 0");
	expect_shown("tls.pem", BEGIN "\n" LINE "\n" END, "2:" LINE, "2:" X);
}

static void what_only_mentions_a_key_is_left_alone(UNUSED void **state)
{
	struct strs texts =
	        STRS("-----BEGIN CERTIFICATE-----\n" LINE "\n", END "\n" LINE, BEGIN "\n...\n" END "\n" LINE,
	             "if (s == \"" BEGIN "\")\n  throw new InvalidPrivateKeyFormatExceptionHandlerFactory(HEADERS1);",
	             BEGIN "\n\n\n\n\n\n\n\n\n\n" LINE);

	FOR_EACH (text, texts)
		expect_filtered(*text, *text);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(no_part_of_a_value_shows),
	        cmocka_unit_test(each_line_of_a_key_is_masked),
	        cmocka_unit_test(a_stream_is_masked_however_it_is_split),
	        cmocka_unit_test(a_secret_is_found_however_it_is_written),
	        cmocka_unit_test(ordinary_values_are_left_alone),
	        cmocka_unit_test(other_stores_are_read_too),
	        cmocka_unit_test(a_password_inside_a_value_is_found),
	        cmocka_unit_test(a_word_is_masked_only_behind_its_name),
	        cmocka_unit_test(a_key_is_masked_by_its_form_however_it_is_shown),
	        cmocka_unit_test(what_only_mentions_a_key_is_left_alone),
	        cmocka_unit_test(values_chosen_to_be_slow_are_not),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
