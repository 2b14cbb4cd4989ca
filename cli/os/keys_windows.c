#include "cli/os/keys_windows.h"

#define CTRL_N 0x0e
#define CTRL_P 0x10

int console_typed(const INPUT_RECORD *event)
{
	const KEY_EVENT_RECORD *key = &event->Event.KeyEvent;

	if (event->EventType != KEY_EVENT)
		return -1;

	/* A character entered by its number, or pasted, may come with the release of Alt. */
	if (key->uChar.UnicodeChar && (key->bKeyDown || key->wVirtualKeyCode == VK_MENU))
		return key->uChar.UnicodeChar;

	/* Not every console spells these as sequences, and no question can be answered without them. */
	if (key->bKeyDown && (key->wVirtualKeyCode == VK_DOWN || key->wVirtualKeyCode == VK_UP))
		return key->wVirtualKeyCode == VK_DOWN ? CTRL_N : CTRL_P;
	return -1;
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
