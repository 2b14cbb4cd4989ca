#include "rules/secret_files.h"

#include "common/os/encoding.h"
#include "rules/key_block.h"
#include "rules/lists.h"

enum { MAX_NAME = 255, MAX_TITLE_LINES = 8 };

/* Names are in lower case, with at most one `*`. A row with `!` is an exception, and the first match decides. */
static const char *const dotenvs[] = {
        "!go.env", ".env", ".env.*", ".env-*", ".env_*", "*.env", ".envrc", ".envrc.*", ".flaskenv", ".dev.vars", NULL,
};

static const char *const templates[] = {"example", "sample", "template", "dist", "tmpl", "tpl", NULL};

/* clang-format off */
static const char *const stores[] = {
        "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "id_ecdsa_sk", "id_ed25519_sk", "ssh_host_*_key", "secring.gpg",
        "!cacerts*", "!truststore*", "!*truststore.jks", "!*truststore.p12", "!debug.keystore",
        "*.p12", "*.pfx", "*.p8", "*.jks", "*.jceks", "*.keystore", "*.ppk", "*.keytab",
        "*.kdbx", "*.kdb", "*.psafe3", "*.1pux", "*.1pif", "*.keychain", "*.keychain-db", "*.kwl", "wallet.dat",
        "logins.json", "logins-backup.json", "key3.db", "key4.db", "login data", "login data-journal",
        "login data for account", "*passwords.csv", "logins.csv", "bitwarden_export_*", "bitwarden_encrypted_export_*",
        "lastpass_*.csv", "1passwordexport*", "*_accesskeys.csv",
        ".netrc", "_netrc", ".pgpass", "pgpass.conf", ".git-credentials", NULL,
};

/* These may as well be harmless. */
static const char *const holders[] = {
        "*.pem", "*.key", "*.p8", "*.ppk", "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519",
        ".netrc", "_netrc", ".pgpass", ".git-credentials", ".npmrc", ".pypirc",
        "env.sh", "env.bat", "env.cmd", "env.ps1", "setenv.sh", "setenv.bat", "secrets.sh",
        "*passwords.csv", "logins.csv", "bitwarden_export_*", "lastpass_*.csv", "1passwordexport*.csv",
        "*_accesskeys.csv", "client_secret*.json", "credentials.json", "secrets.json",
        "application*.properties", "application*.yml", "application*.yaml", "appsettings*.json", "local.settings.json", NULL,
};

static const char *const backup_ends[] = {
        "~", "#", ".bak", ".backup", ".old", ".orig", ".save", ".swp", ".swo", " copy", NULL,
};

static const char *const password_columns[] = {"password", "login_password", "secret access key", NULL};
static const char *const account_columns[] = {
        "username", "user name", "user", "login", "login name", "login_username", "email", "url", "access key id", NULL,
};
/* clang-format on */

/* A file that begins with the first, and holds the others. */
static const struct form {
	const char *start, *holds[2];
} forms[] = {
        {"\x03\xd9\xa2\x9a"}, /* KeePass */
        {"PWS3"},
        {"PuTTY-User-Key-File-"},
        {"<", {"<KeePassFile"}},
        {"{", {"\"private_key\"", "PRIVATE KEY-----\\n"}},
        {"{", {"\"authorized_user\"", "\"refresh_token\""}},
        {"{", {"\"logins\"", "\"encryptedPassword\""}},    /* Firefox */
        {"{", {"\"encrypted\"", "\"passwordProtected\""}}, /* Bitwarden */
        {"{", {"\"encrypted\"", "\"encKeyValidation_DO_NOT_EDIT\""}},
        {"{", {"\"encrypted\": false,", "\"folders\": ["}},
        {"{", {"\"encrypted\": false,", "\"collections\": ["}},
        {"{", {"\"encrypted\":false,", "\"folders\":["}},
        {"{", {"\"vaults\"", "\"itemId\""}},      /* Proton Pass */
        {"{", {"\"vaults\"", "\"loginFields\""}}, /* 1Password */
        {"{", {"\"AUTHENTIFIANT\""}},             /* Dashlane */
        {"{", {"\"records\"", "\"login_url\""}},  /* Keeper */
};

static bool matches(const char *pattern, struct bytes name)
{
	size_t front = 0;

	while (pattern[front] && pattern[front] != '*' && front < name.n && pattern[front] == name.at[front])
		front++;
	if (pattern[front] != '*')
		return !pattern[front] && front == name.n;

	size_t back = strlen(pattern + front + 1);

	return name.n >= front + back && memcmp(name.at + name.n - back, pattern + front + 1, back) == 0;
}

static bool is_listed(const char *const *list, struct bytes name)
{
	for (; *list; list++)
		if (matches(*list + (**list == '!'), name))
			return **list != '!';
	return false;
}

static struct bytes in_lower_case(struct bytes text, char out[static MAX_NAME + 1])
{
	size_t n = text.n < MAX_NAME ? text.n : MAX_NAME;

	for (size_t i = 0; i < n; i++)
		out[i] = (char)(text.at[i] >= 'A' && text.at[i] <= 'Z' ? text.at[i] | ' ' : text.at[i]);
	out[n] = '\0';
	return (struct bytes){out, n};
}

static bool is_template(const char *name)
{
	for (size_t n; *(name += strspn(name, ".-_~#")); name += n)
		if (is_listed(templates, (struct bytes){name, n = strcspn(name, ".-_~#")}))
			return true;
	return false;
}

static size_t backup_end(struct bytes name)
{
	for (const char *const *end = backup_ends; *end; end++)
		if (name.n > strlen(*end) && memcmp(name.at + name.n - strlen(*end), *end, strlen(*end)) == 0)
			return strlen(*end);
	return 0;
}

/* An editor's copy of NAME may also be #NAME# or .NAME.swp. */
static bool is_named(const char *const *list, const char *path)
{
	char lower[MAX_NAME + 1];
	struct bytes whole = in_lower_case(bytes_of(path_name(path)), lower), name = whole;

	for (size_t n; (n = backup_end(name));)
		name.n -= n;
	return (is_listed(list, name) ||
	        (name.n < whole.n && strchr(".#", *lower) && is_listed(list, (struct bytes){lower + 1, name.n - 1}))) &&
	       !(list == dotenvs && is_template(lower));
}

bool is_dotenv_name(const char *path)
{
	return is_named(dotenvs, path);
}

bool is_secret_name(const char *path)
{
	return is_dotenv_name(path) || is_named(stores, path);
}

bool may_hold_secrets(const char *path)
{
	return is_dotenv_name(path) || is_named(holders, path);
}

static struct bytes trimmed(struct bytes field)
{
	for (; field.n && strchr(" \"", *field.at); field.n--)
		field.at++;
	while (field.n && strchr(" \"", field.at[field.n - 1]))
		field.n--;
	return field;
}

static int column_in(const char *header, char separator, int least_accounts)
{
	char lower[MAX_NAME + 1];
	const char ends[] = {separator, '\r', '\n', '\0'};
	int found = -1, accounts = 0;

	for (int column = 0; !column || *header++ == separator; column++) {
		size_t n = strcspn(header, ends);
		struct bytes title = in_lower_case(trimmed((struct bytes){header, n}), lower);

		if (found < 0 && is_listed(password_columns, title))
			found = column;
		accounts += is_listed(account_columns, title);
		header += n;
	}
	return accounts >= least_accounts ? found : -1;
}

/* A spreadsheet may have put a title above the header. There it takes more to tell one from a program's line. */
struct password_table password_table(const char *text)
{
	for (int line = 0; line < MAX_TITLE_LINES && *(text += strspn(text, "\r\n")); line++) {
		char separator = text[strcspn(text, ",;\t\r\n")];
		int column = separator && strchr(",;\t", separator) ? column_in(text, separator, line ? 2 : 1) : -1;

		text += strcspn(text, "\r\n");
		if (column >= 0)
			return (struct password_table){text, column, separator};
	}
	return (struct password_table){0};
}

static bool has_form(const char *text, const struct form *form)
{
	return str_starts(text, form->start) && (!form->holds[0] || strstr(text, form->holds[0])) &&
	       (!form->holds[1] || strstr(text, form->holds[1]));
}

/* A block on lines of its own, with a key in it. After a quote it is a program's text, such as a test's key. */
static bool has_key_block(const char *text)
{
	struct key_scan scan = {0};
	struct bytes all = bytes_of(text);
	size_t judged = 0;

	for (struct stretch line; key_next(&scan, all, true, &line); judged = scan.opened) {
		size_t start = scan.opened;

		if (start == judged)
			continue;
		while (start && strchr("ABCDEFGHIJKLMNOPQRSTUVWXYZ2- \t", text[start - 1]))
			start--;
		if (start && !strchr("\r\n", text[start - 1]))
			continue;
		while (start && strchr(" \t\r\n", text[start - 1]))
			start--;
		if (!start || !strchr("\"'`(\\", text[start - 1]))
			return true;
	}
	return false;
}

/* PKCS #1 and #8 are a sequence that begins with version 0, and go on with a number or a sequence. */
static bool is_der_key(struct bytes head)
{
	if (head.n < 16 || head.at[0] != 0x30)
		return false;

	const char *inside = head.at + (head.at[1] == '\x82' ? 4 : head.at[1] == '\x81' ? 3 : 2);

	return memcmp(inside, "\x02\x01\x00\x02\x82", 5) == 0 ||
	       (memcmp(inside, "\x02\x01\x00\x30", 4) == 0 && inside[5] == 0x06);
}

bool is_secret_head(struct bytes head)
{
	char narrow[SECRET_HEAD_BYTES + 1];
	struct encoding encoding = encoding_of(head);
	size_t n = 0, size = charset_unit_size(encoding.charset);

	for (size_t i = encoding.bom; i + size <= head.n && n < SECRET_HEAD_BYTES; i += size) {
		unsigned unit = charset_unit_at(encoding.charset, head.at + i);

		if (!unit)
			break;
		narrow[n++] = (char)(unit > 0xff ? '?' : unit);
	}
	narrow[n] = '\0';

	const char *text = narrow + strspn(narrow, " \t\r\n");

	for (size_t i = 0; i < countof(forms); i++)
		if (has_form(text, &forms[i]))
			return true;
	return is_der_key(head) || has_key_block(text) || password_table(text).rows;
}
