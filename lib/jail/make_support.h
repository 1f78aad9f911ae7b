/* What it takes to be make's SHELL. */
#pragma once

#include "lib/jail/plan.h"

/*
 * With .ONESHELL, make takes @, - and + off a recipe's later lines only for shells that it knows by
 * name. Returns `script` with that done, if it is make that called.
 */
const char *strip_recipe_prefixes(struct arena *arena, const char *script);
/* Lets make's jobserver through, if the policy passes the MAKEFLAGS that names it. */
int pass_jobserver(struct plan *plan, struct policy *policy, struct error *error);
