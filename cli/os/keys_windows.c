#include "cli/os/keys_windows.h"

/* A character entered by its number, or pasted, may come with the release of Alt. */
int console_typed(const INPUT_RECORD *event)
{
	const KEY_EVENT_RECORD *key = &event->Event.KeyEvent;

	return event->EventType == KEY_EVENT && key->uChar.UnicodeChar &&
	                       (key->bKeyDown || key->wVirtualKeyCode == VK_MENU)
	               ? key->uChar.UnicodeChar
	               : -1;
}

bool console_has_key(os_handle input)
{
	INPUT_RECORD event;

	for (DWORD n; PeekConsoleInputW(native(input), &event, 1, &n);) {
		if (!n || console_typed(&event) >= 0)
			return n;
		ReadConsoleInputW(native(input), &event, 1, &n);
		if (event.EventType == WINDOW_BUFFER_SIZE_EVENT)
			loop_raise(OS_RESIZE);
	}
	return true;
}
