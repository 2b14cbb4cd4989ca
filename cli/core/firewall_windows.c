/* Anyone may read the rules. To change them, the system's netsh is elevated: waldo's own programs
 * lie in a folder that the user can write. */
#define COBJMACROS
#include "common/os/win32.h"

#include <initguid.h>
#include <netfw.h>

#include "cli/core/firewall_windows.h"
#include "common/os/process.h"

#define ANY_PROTOCOL 256 /* NET_FW_IP_PROTOCOL_ANY, which mingw-w64 lacks */

enum rule_state { RULE_UNREADABLE, RULE_MISSING, RULE_ALTERED, RULE_IDLE, RULE_IN_FORCE };

static void com_release(void *slot)
{
	IUnknown *object = *(IUnknown **)slot;

	if (object)
		IUnknown_Release(object);
}

static void bstr_release(BSTR *text)
{
	SysFreeString(*text);
}

static const char *hands_path(struct cli *cli)
{
	return backslashed(paths_program(&cli->paths, "waldo-hands", &cli->arena), &cli->arena);
}

/* Rules are the machine's, and each user has a copy of waldo. */
static const char *rule_name(struct cli *cli)
{
	return arena_format(&cli->arena, "waldo: block %s", hands_path(cli));
}

static bool reads(BSTR text, const wchar_t *wanted)
{
	return text && CompareStringOrdinal(text, -1, wanted, -1, TRUE) == CSTR_EQUAL;
}

static bool rule_is_intact(INetFwRule *rule, const char *program)
{
	OWNED(mem) wchar_t *wanted = wide(program);
	OWNED(bstr) BSTR application = NULL, remote = NULL, local = NULL, interfaces = NULL;
	VARIANT_BOOL enabled = VARIANT_FALSE;
	NET_FW_ACTION action = NET_FW_ACTION_ALLOW;
	NET_FW_RULE_DIRECTION direction = NET_FW_RULE_DIR_IN;
	LONG protocol = 0;

	INetFwRule_get_ApplicationName(rule, &application);
	INetFwRule_get_RemoteAddresses(rule, &remote);
	INetFwRule_get_LocalAddresses(rule, &local);
	INetFwRule_get_InterfaceTypes(rule, &interfaces);
	INetFwRule_get_Enabled(rule, &enabled);
	INetFwRule_get_Action(rule, &action);
	INetFwRule_get_Direction(rule, &direction);
	INetFwRule_get_Protocol(rule, &protocol);
	return enabled && action == NET_FW_ACTION_BLOCK && direction == NET_FW_RULE_DIR_OUT &&
	       protocol == ANY_PROTOCOL && reads(remote, L"*") && reads(local, L"*") && reads(interfaces, L"All") &&
	       reads(application, wanted);
}

/* On every network that the machine is on now. A group policy can have local rules ignored. */
static bool rule_is_in_force(INetFwPolicy2 *policy, INetFwRule *rule)
{
	NET_FW_MODIFY_STATE local_rules = NET_FW_MODIFY_STATE_GP_OVERRIDE;
	LONG current = 0, covered = 0;

	INetFwPolicy2_get_CurrentProfileTypes(policy, &current);
	INetFwPolicy2_get_LocalPolicyModifyState(policy, &local_rules);
	INetFwRule_get_Profiles(rule, &covered);
	for (LONG profile = NET_FW_PROFILE2_DOMAIN; profile <= NET_FW_PROFILE2_PUBLIC; profile <<= 1) {
		VARIANT_BOOL on = VARIANT_FALSE;

		INetFwPolicy2_get_FirewallEnabled(policy, (NET_FW_PROFILE_TYPE2)profile, &on);
		if ((current & profile) && !(on && (covered & profile)))
			return false;
	}
	return current && local_rules != NET_FW_MODIFY_STATE_GP_OVERRIDE;
}

static enum rule_state look_up(struct cli *cli)
{
	OWNED(mem) wchar_t *text = wide(rule_name(cli));
	OWNED(bstr) BSTR name = SysAllocString(text);
	OWNED(com) INetFwPolicy2 *policy = NULL;
	OWNED(com) INetFwRules *rules = NULL;
	OWNED(com) INetFwRule *rule = NULL;

	if (FAILED(CoCreateInstance(&CLSID_NetFwPolicy2, NULL, CLSCTX_INPROC_SERVER, &IID_INetFwPolicy2,
	                            (void **)&policy)) ||
	    FAILED(INetFwPolicy2_get_Rules(policy, &rules)))
		return RULE_UNREADABLE;

	HRESULT found = INetFwRules_Item(rules, name, &rule);

	if (FAILED(found))
		return found == HRESULT_FROM_WIN32(ERROR_FILE_NOT_FOUND) ? RULE_MISSING : RULE_UNREADABLE;
	if (!rule_is_intact(rule, hands_path(cli)))
		return RULE_ALTERED;
	return rule_is_in_force(policy, rule) ? RULE_IN_FORCE : RULE_IDLE;
}

/* COM stays initialised until this short-lived process ends. */
static enum rule_state rule_state(struct cli *cli)
{
	CoInitializeEx(NULL, COINIT_APARTMENTTHREADED | COINIT_DISABLE_OLE1DDE);
	return look_up(cli);
}

bool firewall_blocks_hands(struct cli *cli, struct err *err)
{
	static const char *const problems[] = {
	        [RULE_UNREADABLE] = "the firewall's rules cannot be read",
	        [RULE_MISSING] = "the firewall has no rule for waldo-hands.exe",
	        [RULE_ALTERED] = "the firewall's rule for waldo-hands.exe was changed or disabled",
	        [RULE_IDLE] = "the rule is there, but the firewall is off or a group policy overrides it",
	};
	enum rule_state state = rule_state(cli);

	return state == RULE_IN_FORCE ||
	       err_set(err, ERR_UNAVAILABLE, "%s, so hands may reach the network", problems[state]);
}

/* A path holds no quote, so what is put between two stays one argument. */
static bool netsh(struct cli *cli, const char *verb, const char *rest, struct err *err)
{
	const char *parameters =
	        arena_format(&cli->arena, "advfirewall firewall %s rule name=\"%s\" %s", verb, rule_name(cli), rest);
	os_handle process;

	if (!process_elevate(system_program("netsh.exe", &cli->arena), parameters, &process))
		return err_system(err, "cannot %s the firewall rule, which takes an administrator's consent", verb);

	int status = process_wait(process, true);

	return status == 0 ||
	       err_set(err, ERR_FAILED, "cannot %s the firewall rule: netsh ended with %d", verb, status);
}

bool firewall_add(struct cli *cli, struct err *err)
{
	const char *rule = arena_format(&cli->arena, "dir=out action=block enable=yes profile=any program=\"%s\"",
	                                hands_path(cli));
	enum rule_state state = rule_state(cli);

	if (state == RULE_ALTERED && !firewall_remove(cli, err))
		return false;
	if ((state == RULE_MISSING || state == RULE_ALTERED) && !netsh(cli, "add", rule, err))
		return false;
	return firewall_blocks_hands(cli, err);
}

static bool rule_exists(struct cli *cli)
{
	enum rule_state state = rule_state(cli);

	return state != RULE_MISSING && state != RULE_UNREADABLE;
}

bool firewall_remove(struct cli *cli, struct err *err)
{
	if (rule_exists(cli) && !netsh(cli, "delete", "", err))
		return false;
	return !rule_exists(cli) || err_set(err, ERR_FAILED, "the firewall still has the rule \"%s\"", rule_name(cli));
}
