#include "warden/arguments.h"

#include <ctype.h>

#include "rules/lists.h"

#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define LETTERS LOWER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"
#define PATH_CHARACTERS LETTERS DIGITS "/._-~"

enum { MAX_OPTION = 48, MAX_DIGITS = 5, MAX_NAME = 24, RANDOM_RUN = 12 };

/* What the word before says of the next. */
enum place {
	PROGRAM,
	OPERAND,  /* it follows a word that was kept */
	UNKNOWN,  /* it follows an option, or a word that was not kept */
	SETTING,  /* its option is spelled out, and is not for a password */
	MODULE,   /* python -m */
	PASSWORD, /* its option may take one */
};

static bool is_made_of(const char *word, const char *characters)
{
	return *word && !word[strspn(word, characters)];
}

static bool looks_random(const char *word)
{
	for (size_t n; *(word += strcspn(word, LETTERS DIGITS)); word += n) {
		n = strspn(word, LETTERS DIGITS);
		if (n >= RANDOM_RUN && strspn(word, LETTERS) < n && strspn(word, LOWER DIGITS) < n)
			return true;
	}
	return false;
}

static bool is_path(const char *word)
{
	return is_made_of(word, PATH_CHARACTERS) && !looks_random(word) &&
	       globs_match(STRS("/*", "./*", "../*", "~/*", ".", "..", "*.py", "*.js", "*.mjs", "*.cjs", "*.ts", "*.rb",
	                        "*.pl", "*.php", "*.sh", "*.go", "*.rs", "*.c", "*.java", "*.jar", "*.dll", "*.exe",
	                        "*.json", "*.yml", "*.yaml", "*.toml", "*.ini", "*.conf", "*.log", "*.txt", "*.md"),
	                   word);
}

static bool is_verb(const char *word)
{
	return strs_has(STRS("build", "check", "clone", "commit", "compose", "daemon", "dev", "exec", "fetch",
	                     "install", "master", "preview", "process", "pull", "push", "run", "runserver", "serve",
	                     "server", "start", "test", "up", "watch", "worker"),
	                word);
}

static bool is_number(const char *word)
{
	return is_made_of(word, DIGITS) && strlen(word) <= MAX_DIGITS;
}

static bool is_address(const char *word)
{
	return str_eq(word, "localhost") || (is_made_of(word, DIGITS ".:") && glob_matches("*.*.*.*", word));
}

static bool is_harmless(const char *word, enum place place)
{
	if (place == PROGRAM) /* as in "nginx: worker process" */
		return is_made_of(word, PATH_CHARACTERS "+()[]") || str_eq(word + strspn(word, PATH_CHARACTERS), ":");
	if (place == MODULE)
		return is_made_of(word, LOWER DIGITS "._");
	if (place == SETTING && is_made_of(word, LOWER DIGITS "._-") && strlen(word) <= MAX_NAME)
		return true;
	return place != PASSWORD &&
	       (is_path(word) || is_verb(word) || is_address(word) || (place != UNKNOWN && is_number(word)));
}

static enum place place_after(const char *option, const char *program)
{
	if (str_eq(option, "-m") && glob_matches("python*", path_name(program)))
		return MODULE;
	if (strs_has(STRS("-p", "-P", "-a", "-k", "-w", "-s"), option) ||
	    globs_match(STRS("*pass*", "*pw*", "*secret*", "*token*", "*key*", "*auth*", "*cred*", "*pin", "*code",
	                     "*otp*", "*psk*", "*jwt*", "*bearer*", "*cookie*", "*session*", "*login*", "*salt*",
	                     "*seed*", "*sig*", "*phrase*", "*priv*", "*licen*"),
	                option))
		return PASSWORD;
	return str_starts(option, "--") || str_eq(option, "-j") ? SETTING : UNKNOWN;
}

/* After one dash, all but the first letter may be a value, as in -psecret. */
static size_t option_length(const char *word)
{
	size_t n = strspn(word, LOWER DIGITS "-_.");

	if (word[1] == '-')
		return n <= MAX_OPTION && (!word[n] || word[n] == '=') ? n : 2;
	if (strs_has(STRS("-jar", "-cp", "-classpath", "-server"), word))
		return n;
	return isalpha((unsigned char)word[1]) ? 2 : 1;
}

static enum place add_value(const char *word, enum place place, struct buf *out)
{
	bool kept = is_harmless(word, place);

	buf_puts(out, kept ? word : ARGUMENT_MARK);
	return kept ? OPERAND : UNKNOWN;
}

static enum place add_word(const char *word, enum place place, const char *program, struct buf *out)
{
	if (*word != '-' || place == PROGRAM)
		return add_value(word, place, out);

	OWNED(buf) struct buf option = {0};
	size_t n = option_length(word);

	buf_add(&option, word, n);

	enum place next = place_after(buf_text(&option), program);

	/* It may be the password itself. If it is an option, the next word may be. */
	if (place == PASSWORD) {
		buf_puts(out, ARGUMENT_MARK);
		return PASSWORD;
	}
	buf_add(out, word, n + (word[n] == '='));
	if (!word[n])
		return next;
	if (word[n] == '=')
		return add_value(word + n + 1, next, out);
	buf_puts(out, ARGUMENT_MARK);
	return word[1] == '-' || next == PASSWORD || strchr("pPa", strrchr(word, '\0')[-1]) ? PASSWORD : UNKNOWN;
}

/* A program that sets its title puts all its words in the first argument. */
void arguments_redact(struct bytes cmdline, struct buf *out)
{
	OWNED(buf) struct buf words = {0};
	enum place place = PROGRAM;
	bool first = true;

	buf_add(&words, cmdline.at, cmdline.n);
	for (size_t at = 0, end; at < words.n; at = end + 1) {
		end = at + strcspn(words.at + at, first ? " " : "");
		words.at[end] = '\0';
		if (end > at)
			place = add_word(words.at + at, place, words.at, out);
		if (end < words.n) {
			buf_add(out, cmdline.at + end, 1);
			first = first && cmdline.at[end];
		}
	}
}
