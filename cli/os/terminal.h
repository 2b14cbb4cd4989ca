/* The user's terminal, whatever stdin and stdout are. Both ways it speaks UTF-8 and VT sequences. */
#pragma once

#include "common/os/loop.h"

struct terminal;

struct terminal_size {
	size_t columns, rows;
};

/* Whether there is one, a standard stream is on it, and this process may use it now. */
bool terminal_present(void);

/* 80 by 24 if it cannot be told. */
struct terminal_size terminal_size(void);

/* Until it is closed, keys come singly and unechoed, Ctrl-C among them. ERR_UNASKED if there is none. */
struct terminal *terminal_open(struct err *err);
void terminal_release(struct terminal **terminal);

void terminal_set_raw(struct terminal *terminal, bool raw);
void terminal_write(struct terminal *terminal, struct bytes bytes);
void terminal_discard_input(struct terminal *terminal);

/* Blocks. 0 when the terminal has gone. */
size_t terminal_read(struct terminal *terminal, char *into, size_t n);

/* Calls `ready` whenever terminal_read would not block. */
void terminal_listen(struct terminal *terminal, struct loop *loop, loop_fn *ready, void *arg);

/* The argv that gives `file`, unless that is NULL, to a command such as `code --wait`, written as $EDITOR is. */
struct strs terminal_program(const char *command, const char *file, struct arena *arena);

/* For a user who has named none. */
const char *terminal_usual_editor(void);

/* Ctrl-Z: returns when the shell has brought this process back. */
void terminal_suspend(struct terminal *terminal);
