/* The session of `waldo mcp`. A desktop program starts its servers in a folder such as /, which cannot be a workspace.
 * No other takes its place unless the user's client names it. All of these wait on hands. */
#pragma once

#include "cli/core/command.h"

/* Set the first two members and zero the rest. */
struct mcp_workspace {
	struct cli *cli;
	struct following following;

	struct session_open options;
	bool is_fixed;      /* it is the folder that waldo started in, or was told to use */
	const char *path;   /* of the session that is open and followed, if any */
	struct arena arena; /* of that session */
	struct err unfit;   /* why it is not fixed */
};

/* A folder that cannot be a workspace is no failure, unless a flag named it. */
bool mcp_workspace_start(struct mcp_workspace *workspace, struct err *err);

/* For one that is not fixed: moves to the first of the folders that can be a workspace. The error has the remedy. */
bool mcp_workspace_choose(struct mcp_workspace *workspace, struct strs roots, struct err *err);

/* For one that is not fixed: moves to an empty folder, read-only. That is only for listing the tools. */
bool mcp_workspace_vacate(struct mcp_workspace *workspace, struct err *err);
