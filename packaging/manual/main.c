/* manual NAME: prints one of the files that `make install` puts beside the programs, or the tables from which
 * the reference is made. */
#include "cli/terminal/print.h"
#include "packaging/manual/manual.h"

static const struct {
	const char *name;
	manual_fn *write;
} files[] = {
        {"waldo.1", manual_commands}, {"waldo.5", manual_settings},  {"waldo.bash", complete_bash},
        {"waldo.zsh", complete_zsh},  {"waldo.fish", complete_fish}, {"tables.json", manual_tables},
};

int main(int argc, char **argv)
{
	struct strs args = os_init(argc, argv);
	OWNED(arena) struct arena arena = {0};
	OWNED(buf) struct buf text = {0};

	for (size_t i = 0; i < countof(files); i++)
		if (args.n == 2 && str_eq(args.at[1], files[i].name))
			files[i].write(&text, &arena);
	print_bytes(OS_STDOUT, buf_bytes(&text));
	return text.n ? EXIT_DONE : EXIT_USAGE;
}
