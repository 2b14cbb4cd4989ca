/* Which files are secret stores, by name and by their first bytes. */
#include <setjmp.h>

#include "common/os/encoding.h"
#include "rules/secret_files.h"

#include <cmocka.h>

/* No key, but of a key's form. */
#define BODY "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7Zx0q9TqLm3Vw\nQk9EWQ==\n"
#define BLOCK(label) "-----BEGIN " label "-----\n" BODY "-----END " label "-----\n"

static void expect_all(bool (*judge)(const char *), bool wanted, struct strs texts)
{
	FOR_EACH (text, texts)
		if (judge(*text) != wanted)
			fail_msg("%s", *text);
}

static void a_store_is_known_by_its_name(UNUSED void **state)
{
	expect_all(is_secret_name, true,
	           STRS("/a/id_rsa", "/a/id_ed25519.bak", "/a/.id_rsa.swp", "/a/Me.P12", "/a/vault.kdbx", "/a/key4.db",
	                "/a/Login Data", "/a/Chrome Passwords.csv", "/a/bitwarden_export_2024.json", "/a/.netrc~",
	                "/a/.env", "/a/.env.local", "/a/prod.env", "/a/#.env#", "/a/.env.swp", "/example/.env",
	                ".pgpass"));
	expect_all(is_secret_name, false,
	           STRS("", "/", "/a/~", "/a/.~", "/a/id_rsa.pub", "/a/ca.pem", "/a/talk.key", "/a/password.py",
	                "/a/env.js", "/a/.env.example", "/a/.env.local.sample", "/a/example.env", "/a/.env.template~",
	                "/usr/bin/env", "/go/go.env", "/a/.env/bin/python", "/a/.environment", "/jdk/truststore.jks"));
}

static void a_projects_file_may_hold_secrets(UNUSED void **state)
{
	expect_all(may_hold_secrets, true, STRS("/w/a/b/.env", "/w/.envrc", "/w/tls.key", "/w/tls.pem", "/w/.npmrc"));
	expect_all(may_hold_secrets, false, STRS("/w/.env.example", "/w/main.c", "/w/vault.kdbx"));
}

static bool in_every_encoding(const char *text)
{
	OWNED(buf) struct buf marked = {0}, little = {0}, big = {0};
	bool secret = is_secret_head(bytes_of(text));

	buf_printf(&marked, UTF8_BOM "%s", text);
	encoding_encode(CHARSET_UTF16LE, buf_bytes(&marked), &little);
	encoding_encode(CHARSET_UTF16BE, buf_bytes(&marked), &big);
	assert_int_equal(is_secret_head(buf_bytes(&marked)), secret);
	assert_int_equal(is_secret_head(buf_bytes(&little)), secret);
	assert_int_equal(is_secret_head(buf_bytes(&big)), secret);
	return secret;
}

static void a_key_is_known_by_its_start(UNUSED void **state)
{
	expect_all(
	        in_every_encoding, true,
	        STRS(BLOCK("PRIVATE KEY"), BLOCK("OPENSSH PRIVATE KEY"), BLOCK("CERTIFICATE") BLOCK("EC PRIVATE KEY"),
	             "Bag Attributes\n    localKeyID: 01\nKey Attributes: <No Attributes>\n" BLOCK("PRIVATE KEY"),
	             "-----BEGIN PGP PRIVATE KEY BLOCK-----\r\nComment: mine\r\n\r\n" BODY,
	             "-----BEGIN RSA PRIVATE KEY-----\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,00\n\n" BODY,
	             "PuTTY-User-Key-File-3: ssh-ed25519\n",
	             "# created: today\nAGE-SECRET-KEY-1QQ7QQQQQQQ8QQQQQQQQQQQQ9QQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQ\n",
	             "{\n \"private_key\": \"-----BEGIN PRIVATE KEY-----\\nMIIE"));
	assert_true(is_secret_head(bytes_of("\x03\xd9\xa2\x9a\x67\xfb\x4b\xb5")));
	assert_true(
	        is_secret_head((struct bytes){"\x30\x82\x04\xbd\x02\x01\x00\x30\x0d\x06\x09\x2a\x86\x48\x86\xf7", 16}));
}

static void a_mention_of_a_key_is_none(UNUSED void **state)
{
	expect_all(in_every_encoding, false,
	           STRS("", BLOCK("CERTIFICATE"), BLOCK("PUBLIC KEY"), "if line == '-----BEGIN PRIVATE KEY-----':\n",
	                "Paste it:\n\n-----BEGIN PRIVATE KEY-----\n...\n-----END PRIVATE KEY-----\n",
	                "var testKey = `" BLOCK("PRIVATE KEY") "`\n", "KEY = \"\"\"\n" BLOCK("PRIVATE KEY")));
}

static void an_export_is_known_by_its_start(UNUSED void **state)
{
	expect_all(in_every_encoding, true,
	           STRS("name,url,username,password,note\n", "\"url\",\"username\",\"password\",\"httpRealm\"\r\n",
	                "Title;URL;Username;Password\r\n", "folder,name,login_uri,login_username,login_password",
	                "sep=;\n\nURL ; Username ; Password\n", "Access key ID,Secret access key\n",
	                "{\n  \"encrypted\": false,\n  \"folders\": [],\n",
	                "{\"nextId\":2,\"logins\":[{\"encryptedPassword\":\""));
	expect_all(in_every_encoding, false,
	           STRS("name,url,username\n", "password\n", "user,password = ask()\n", "id,name\nuser,password\n",
	                "{\"password\": \"Password\", \"username\": \"Name\"}"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(a_store_is_known_by_its_name),    cmocka_unit_test(a_projects_file_may_hold_secrets),
	        cmocka_unit_test(a_key_is_known_by_its_start),     cmocka_unit_test(a_mention_of_a_key_is_none),
	        cmocka_unit_test(an_export_is_known_by_its_start),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
