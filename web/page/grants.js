// The answers that waldo remembers, and so does not ask again.

import { get, remove } from "./api.js";
import { button, fill, find, make } from "./dom.js";
import { onArrival, place } from "./place.js";
import { capability, dotted, moment, titleOf } from "./words.js";
import { offerWorkspaces, sessions } from "./workspaces.js";

const where = find("#grants-workspace", HTMLSelectElement);

/** @param {Grant} grant */
function grantCard(grant) {
  const { id, session, workspace, created } = grant;
  const titled = sessions.get(session ?? "");
  const scope = session
    ? `in ${titled ? `“${titleOf(titled)}”` : "one conversation"}`
    : workspace
      ? "always here"
      : "everywhere";
  const revoke = () => remove(`grants/${id}`, { workspace: where.value });
  return make(
    "li",
    "card row",
    make("code", "grow", capability(grant)),
    make("span", "faint", dotted([scope, moment(created)])),
    button("Revoke", revoke, { ariaLabel: `Revoke ${capability(grant)}` }),
  );
}

export async function refreshGrants() {
  if (place.view !== "grants") return;
  const workspace = where.value;
  const { grants } = await get("grants", { workspace });
  if (workspace === where.value) fill(find("#grant-list", HTMLElement), grants, grantCard);
}

onArrival(() => offerWorkspaces(where, place.workspace));
where.onchange = refreshGrants;
