# Expressions, schedules and canonical JSON
- name: cron_days_stepped_star_takes_either
  breaks: "A date must match both day and weekday if either field begins with *"
  file: languages/common/cron.py
  old: 'words[2].startswith("*")'
  new: 'words[2] == "*"'
- name: cron_zone_behind_utc_skips_evening
  breaks: "The next instant is the first that matches after a given one, on the zone's clocks"
  file: languages/common/cron.py
  old: '.toordinal() - 1)'
  new: '.toordinal())'
- name: cron_gap_fires_for_each_skipped_time
  breaks: "A gap fires once, however many skipped times match"
  file: languages/common/cron.py
  old: 'yield (after := instant)'
  new: 'yield instant'
  beyond: A case asks only for the first instant
- name: canonical_reading_refuses_long_negative_int
  breaks: "Reading JSON keeps every signed 64-bit int"
  file: definition/workfile_json.py
  old: 'len(text) > 20'
  new: 'len(text) > 19'
- name: canonical_reading_takes_uppercase_half_surrogate
  breaks: "Reading JSON refuses an escape of half a surrogate pair"
  file: definition/workfile_json.py
  old: 'if "\\u" in text'
  new: 'if "\\ud" in text'
- name: item_outer_hides_inner
  breaks: "An inner item hides an outer one"
  file: languages/workfile/expressions/compiling.py
  old: 'slot = max('
  new: 'slot = min('
- name: default_misses_first_of_empty_string
  breaks: "Before default, first and last count as accesses"
  file: languages/workfile/expressions/compiling.py
  old: 'in (None, [], "")'
  new: 'in (None, [])'
- name: unique_merges_bool_and_int
  breaks: "unique keeps the first of equal items, and true != 1"
  file: languages/workfile/expressions/values.py
  old: '(bool, value) if type(value) is bool else value'
  new: 'value'
- name: string_order_by_code_point_beside_ascii
  breaks: "Strings are ordered by UTF-16 unit"
  file: languages/workfile/expressions/values.py
  old: 'all(map(str.isascii, values))'
  new: 'any(map(str.isascii, values))'
- name: membership_finds_zero_in_false
  breaks: "in is as loose as ==, for which 0 is not false"
  file: languages/workfile/expressions/operators.py
  old: 'member not in (0, 1)'
  new: 'member != 1'
- name: template_tag_keeps_crlf_line
  breaks: "A tag that is alone on its line takes the line with it"
  file: languages/workfile/expressions/markup.py
  old: '(?:\r?\n|\Z)'
  new: '(?:\n|\Z)'
  beyond: A file's CRLF has become LF before this, so it changes nothing
- name: truncate_cuts_exact_length
  breaks: "truncate cuts only what is longer than the length"
  file: languages/workfile/expressions/filters/strings.py
  old: 'len(text) <= length'
  new: 'len(text) < length'
- name: urlencode_drops_zero_and_false
  breaks: "In a query, only null drops its key"
  file: languages/workfile/expressions/filters/escaping.py
  old: 'if value[key] is not None'
  new: 'if value[key]'
- name: format_time_negative_half_hour_offset
  breaks: "%z and %:z mean what they do in strftime"
  file: languages/workfile/expressions/filters/timing.py
  old: 'divmod(abs(offset) // timedelta(minutes=1), 60)'
  new: 'map(abs, divmod(offset // timedelta(minutes=1), 60))'

# Reading, checking and manifests
- name: recovery_max_default_two
  breaks: "Three recoveries need no operator by default"
  file: languages/workfile/parser/policies.py
  old: 'count_of(inner["max"], 3)'
  new: 'count_of(inner["max"], 2)'
- name: string_spelling_lost_in_list
  breaks: "Where a string is declared, an unquoted 3.10 keeps its text"
  file: languages/workfile/parser/terms.py
  old: 'wanted.items or ANY'
  new: 'ANY'
- name: string_spelling_lost_in_call_inputs
  breaks: "Where a string is declared, an unquoted 3.10 keeps its text"
  file: languages/workfile/parser/kinds.py
  old: 'step["with"], callee.inputs if callee else ANY'
  new: 'step["with"], ANY'
- name: feature_durable_forgets_reconcile
  breaks: "reconcile needs durable-execution"
  file: languages/workfile/checker/features.py
  old: 'isinstance(step.on_unknown, syntax.Reconcile)'
  new: 'isinstance(step.on_fail, syntax.Reconcile)'
- name: narrowing_takes_either_side_of_or
  breaks: "A test removes null only as far as it holds"
  file: languages/workfile/checker/narrowing.py
  old: 'if truth == (node.operator == "and")'
  new: 'if truth or node.operator == "or"'
- name: route_branch_null_forgotten_for_partial_enum
  breaks: "A route's branch may be null unless every value of an enum or a bool has a case"
  file: languages/workfile/checker/routes.py
  old: 'set(values) <= set(route.cases)'
  new: 'set(values) >= set(route.cases)'
- name: narrowing_guard_ignores_on_fail_continue
  breaks: "A step with on_fail: continue lets the run go on, so its guard proves nothing"
  file: languages/workfile/checker/steps.py
  old: '(recovered.ends and not continues)'
  new: 'recovered.ends'
- name: unsafe_continuation_forgets_enclosing_policy
  breaks: "The warning covers a catch or on_fail of the step or around it"
  file: languages/workfile/checker/steps.py
  old: 'policy or self._continuation'
  new: 'policy'
- name: null_handler_that_always_fails_counts
  breaks: "A handler without a result adds no null if it always stops or fails"
  file: languages/workfile/checker/steps.py
  old: "if not ends:\n                    replacements.append"
  new: "if True:\n                    replacements.append"
- name: validation_known_lack_hidden_by_incomplete
  breaks: "A known lack is unsupported, even where the rest is incomplete"
  file: languages/workfile/checker/verdicts.py
  old: 'if "deployment" in faults else'
  new: 'if "deployment" in faults and resolved != "incomplete" else'
- name: narrowing_accepts_misses_into
  breaks: "A test in accepts holds in the into"
  file: languages/workfile/checker/machines.py
  old: 'nested(terms.facts(transition.accepts, True))'
  new: 'nested()'
- name: compatibility_optional_credential_becomes_required
  breaks: "Within a major version, no credential becomes required"
  file: languages/workfile/manifests/compatibility.py
  old: 'not old.credentials.get(name)'
  new: 'name not in old.credentials'
- name: compatibility_trigger_payload_judged_as_argument
  breaks: "A payload's field may not have a value that it could not have"
  file: languages/workfile/manifests/compatibility.py
  old: '_given(f"{name}.payload"'
  new: '_taken(f"{name}.payload"'
- name: catalog_prerelease_of_another_version_matches
  breaks: "A pre-release matches only a constraint that names a pre-release of that version"
  file: languages/workfile/manifests/versions.py
  old: 'b.labels and b.numbers == version.numbers'
  new: 'b.labels'
- name: connection_not_needed_despite_scopes
  breaks: "Only an action with no scopes can do without a connection"
  file: languages/workfile/manifests/connections.py
  old: 'connector.credentials or scopes)'
  new: 'connector.credentials)'
- name: package_result_unchecked_against_gives
  breaks: "In a run, a result that does not fit gives is fault.type"
  file: languages/workfile/manifests/packages.py
  old: 'within=meter), self.gives,'
  new: 'within=meter), ANY,'

# Running, child runs and the engine
- name: unknown_settled_by_status_425
  breaks: "A status of 425 does not settle a write that was issued again"
  file: engine/unknown_outcome.py
  old: '408, 409, 425, 429'
  new: '408, 409, 429'
- name: unknown_settled_by_status_500
  breaks: "No 5xx status settles a write that was issued again"
  file: engine/unknown_outcome.py
  old: 'status >= 500'
  new: 'status > 500'
- name: unknown_settled_by_attempt_that_never_arrived
  breaks: "An attempt that never arrived does not settle a write in doubt"
  file: engine/attempts.py
  old: 'not isinstance(outcome, Failed) and not is_undecided'
  new: 'not is_undecided'
- name: restart_budget_forgets_crashed_idempotent_write
  breaks: "Failures and unknown outcomes count against the same attempts"
  file: engine/attempts.py
  old: 'WITH_BUDGET if retry else'
  new: 'WITH_BUDGET if not retry else'
- name: reconcile_result_unchecked
  breaks: "The result of reconcile must fit the action's type, and any is checked during the run"
  file: languages/workfile/interpreter/attempts.py
  old: 'else self._conforming(result))'
  new: 'else result)'
- name: unknown_reissue_one_too_many
  breaks: "An idempotent write is issued again only while retry has attempts left"
  file: engine/retry.py
  old: 'if self.is_spent or not'
  new: 'if self.used >= self.policy.attempts + (error is getattr(self, "_open_doubt", None)) or not'
- name: undo_unknown_follows_step_policy
  breaks: "If an undo's outcome is unknown, the run is held"
  file: languages/workfile/interpreter/actions.py
  old: 'self.step, "halt", path'
  new: 'self.step, on_unknown_of(self.step), path'
- name: undo_loses_step_retry
  breaks: "An undo has its step's retry"
  file: languages/workfile/interpreter/actions.py
  old: 'self.step, "halt", path'
  new: 'replace(self.step, retry=None), "halt", path'
- name: agent_max_turns_one_too_many
  breaks: "Having no result after max_turns fails the step"
  file: languages/workfile/interpreter/agents.py
  old: 'range(kind.max_turns)'
  new: 'range(kind.max_turns + 1)'
- name: parallel_fail_late_takes_last_failure
  breaks: "Without fail_fast, the step fails as the branch that failed first did"
  file: languages/workfile/interpreter/control_flow.py
  old: 'raise failures[0]'
  new: 'raise failures[-1]'
- name: route_on_float_falls_back
  breaks: "A route on anything but a string, an int, a bool or null is a fault.type"
  file: languages/workfile/interpreter/control_flow.py
  old: '("string", "int", "bool", "null")'
  new: '("string", "int", "float", "bool", "null")'
- name: route_binding_of_other_case_missing
  breaks: "A route's binding that the chosen case lacks is null"
  file: languages/workfile/interpreter/control_flow.py
  old: 'dict.fromkeys(_names_bound_by(kind))'
  new: '{}'
- name: for_each_concurrency_zero_accepted
  breaks: "A concurrency that is out of range is a fault.argument"
  file: languages/workfile/interpreter/control_flow.py
  old: 'not least <= (count'
  new: 'not 0 <= (count'
- name: failure_origin_in_child_lacks_call
  breaks: "error.step is the path of the first step that failed, as seen from the handler's list"
  file: languages/workfile/interpreter/control_flow.py
  old: 'step_path.join(step_path.untried(path), error.origin)'
  new: 'error.origin'
- name: catch_error_step_keeps_outer_path
  breaks: "error.step is seen from the list of the step that handles it"
  file: languages/workfile/interpreter/failures.py
  old: '(self.origin or "").removeprefix(prefix)'
  new: 'self.origin or ""'
- name: dry_run_output_partly_suppressed_shown
  breaks: "An output that depends on a suppressed value is null"
  file: languages/workfile/interpreter/recorded_values.py
  old: 'None if dry_run.is_suppressed(value) else value for'
  new: 'dry_run.nulled(value) for'
- name: stop_child_omits_left_out_outputs
  breaks: "A call binds null for the outputs that the child's stop leaves out"
  file: languages/workfile/interpreter/interpreter.py
  old: '(outputs if self._path else {}) | stop.result'
  new: 'stop.result'
- name: recovery_takes_fault
  breaks: "A fault is never recovered"
  file: languages/workfile/interpreter/recovery.py
  old: 'Recover) or failure.is_fault:'
  new: 'Recover):'
- name: recovery_repeats_idempotent_write_in_doubt
  breaks: "A recovery that would repeat a write in doubt needs an operator's leave"
  file: languages/workfile/interpreter/recovery.py
  old: '*self._run.safe_writes_in_doubt[safe_writes_seen:],'
  new: ''
- name: recovery_forgets_earlier_write_in_doubt
  breaks: "A recovery that would repeat a write in doubt needs an operator's leave"
  file: languages/workfile/interpreter/recovery.py
  old: '*self._doubts_left,'
  new: ''
- name: undo_once_repeated_for_later_generation
  breaks: "A later recovery undoes only what is not undone yet"
  file: languages/workfile/interpreter/actions.py
  old: 'self.is_done = True'
  new: 'self.is_done = "~" not in self.path'
- name: recovery_parallel_this_step_keeps_branches
  breaks: "Only a parallel that names its own ID keeps the branches that completed"
  file: languages/workfile/interpreter/recovery.py
  old: "if policy.start is None:\n            return [own], {}"
  new: "if policy.start is None and not (isinstance(step.kind, Parallel) and self._run.branch_results.get(own)):\n            return [own], {}"
- name: retry_after_capped_by_max_delay
  breaks: "A longer Retry-After is kept to, even beyond max_delay"
  file: engine/retry.py
  old: 'error.retry_after or 0'
  new: 'min(error.retry_after or 0, self.policy.max_delay)'
- name: call_cancelled_retried_unasked
  breaks: "flow.cancelled is retried only if retry.on names it"
  file: languages/workfile/interpreter/failures.py
  old: 'return error.code != "flow.cancelled"'
  new: 'return True'
- name: retry_repeats_write_in_doubt_in_for_each
  breaks: "No enclosing retry repeats a write that is in doubt"
  file: languages/workfile/interpreter/steps.py
  old: 'if step_path.is_within(path, own):'
  new: 'if path.startswith(own + "."):'
- name: unknown_abort_stopped_by_on_fail_continue
  breaks: "abort fails the run, past every handler"
  file: languages/workfile/interpreter/steps.py
  old: 'goes_on = isinstance(failure, Failure) and step.on_fail'
  new: 'goes_on = step.on_fail'
- name: states_into_replaces_whole_state
  breaks: "into updates state, whose other keys stay"
  file: languages/workfile/interpreter/events.py
  old: 'memory | changed'
  new: 'changed or memory'
- name: dry_run_state_ends_at_after
  breaks: "A dry run skips timers, and ends only where it would wait for an event"
  file: languages/workfile/interpreter/events.py
  old: 'if state.on and frame.run'
  new: 'if frame.run'
- name: child_sees_trigger_of_root
  breaks: "trigger.name is that of the trigger that started this workflow"
  file: languages/common/child_runs.py
  old: 'testing=False, trigger=None,'
  new: 'testing=False,'
- name: recovery_undo_skips_loop_passes
  breaks: "A recovery runs the undo of each action that succeeded from its start on"
  file: engine/step_path.py
  old: 'for mark in ".["'
  new: 'for mark in "."'
- name: for_each_concurrency_grows_after_first_pass
  breaks: "At most concurrency passes run at once"
  file: engine/fan_out.py
  old: 'len(self._running) < self._policy.concurrency'
  new: 'len(self._running) < self._policy.concurrency + len(self._branches) // 2'
- name: resolve_failure_loses_details
  breaks: "A failure has the code and details that the operator gives"
  file: engine/unknown_outcome.py
  old: 'action.position, stated.get("details")'
  new: 'action.position'

# Commit order, resuming, timers and operators' decisions
- name: commit_before_next_read_skipped
  breaks: "A write's result, an event or a decision is committed before a read that follows starts"
  file: execution/executor.py
  old: ' or (opened.actions and self._owes_commit)'
  new: ''
- name: commit_before_next_forgotten_after_released_timer
  breaks: "A result or an event is committed before anything that follows from it starts"
  file: execution/executor.py
  old: 'self._owes_commit |='
  new: 'self._owes_commit ='
- name: restart_deadline_set_anew
  breaks: "After a restart, a timer has the same deadline"
  file: execution/dispatcher.py
  old: 'self.timers.add(key, opening.due)'
  new: 'self.timers.add(key, self._driver.now() + request.seconds)'
- name: timer_released_stays_set
  breaks: "A step that ends gives up its timers"
  file: execution/dispatcher.py
  old: 'self.timers.remove(key)'
  new: 'if self._steps[key].opening.due <= self._driver.now(): self.timers.remove(key)'
- name: restart_idempotent_write_has_no_intent
  breaks: "A write that a crash cuts off is in doubt, and its attempt stays used"
  file: execution/dispatcher.py
  old: 'if action.effect != "read":'
  new: "opened.has_intent |= action.effect == \"safe\"\n            if action.effect == \"write\":"
- name: recovery_generation_keeps_idempotency_key
  breaks: "A new generation has new idempotency keys"
  file: execution/step_records.py
  old: 'step.untried, step.generation]'
  new: 'step.untried]'
- name: retry_jitter_lengthens_delay
  breaks: "jitter is the share of a delay that may be left out"
  file: execution/step_records.py
  old: '1 - timer.jitter'
  new: '1 + timer.jitter'
- name: resolve_recorded_without_actor
  breaks: "A decision is committed with its actor"
  file: execution/step_records.py
  old: "records.Resolved(\n                **common,"
  new: "records.Resolved(\n                **common | {\"by\": None},"
- name: restart_forgets_cancellation
  breaks: "A committed cancellation holds after a restart, and in a replay"
  file: execution/replay.py
  old: 'pause is None or self.pauses < pause'
  new: 'pause is not None and self.pauses < pause'
- name: resolve_each_hold_matched_by_prefix
  breaks: "Each hold takes its own decision"
  file: runs/holds.py
  old: "if name in self._paths:\n            return [name]"
  new: "if alike := [path for path in self._paths if path.startswith(name)]:\n            return alike"
- name: resolve_contract_refuses_further_keys
  breaks: "An operator's result must fit the action's type, and a result may have more keys"
  file: runs/operator_results.py
  old: 'closed=False'
  new: 'closed=True'
- name: resolve_failure_with_details_loses_default_code
  breaks: "A failure that the operator gives no code has flow.resolved_as_failed"
  file: runs/operator_results.py
  old: 'code or RESOLVED_AS_FAILED'
  new: 'code or "workflow.failed"'

# Replay, reduction and run records
- name: replay_reconstruct_without_outputs
  breaks: "Reconstructing needs all payloads but arguments"
  file: runs/replay/reconstruct.py
  old: 'payload.of_class != "arguments"'
  new: 'payload.of_class not in ("arguments", "outputs")'
- name: replay_continue_without_events
  breaks: "Continuing needs all payloads but outputs"
  file: runs/replay/continuation.py
  old: 'payload.of_class != "outputs"'
  new: 'payload.of_class not in ("events", "outputs")'
- name: replay_compatible_ignores_attempt_timeout
  breaks: "An action is reused only if its retry.timeout is the same"
  file: runs/replay/compatibility.py
  old: '("timeout_ms", "attempt_timeout_ms")'
  new: '("timeout_ms",)'
- name: replay_compatible_artifact_ignores_digest
  breaks: "An action is reused only if it is of the same manifest or callee, by digest"
  file: runs/replay/compatibility.py
  old: '("operation", "artifact")'
  new: '("operation",)'
- name: replay_compatible_result_refuses_further_keys
  breaks: "A recorded result is reused if it fits the type, and a result may have more keys"
  file: runs/replay/compatibility.py
  old: 'closed=False'
  new: 'closed=True'
- name: replay_compatible_dry_run_reuses_real_run
  breaks: "An action is reused only if both runs are dry runs, or neither"
  file: runs/replay/successor.py
  old: 'dry_run == state.dry_run'
  new: 'dry_run or not state.dry_run'
- name: replay_reevaluate_misses_guard_turned_false
  breaks: "Re-evaluating compares each guard, and stops at the first boundary that differs"
  file: runs/replay/reevaluate.py
  old: 'was_skipped != (text == "false")'
  new: 'was_skipped and text != "false"'
- name: replay_inconsistent_allows_two_outcomes
  breaks: "Two outcomes of one attempt are inconsistent-history"
  file: runs/replay/soundness.py
  old: '.events)) > 1'
  new: '.events)) > 2'
- name: reduce_single_payload_keeps_inputs
  breaks: "--payload KEY removes that payload"
  file: runs/reduce.py
  old: 'in classes or "input:root" in keys:'
  new: 'in classes:'
- name: reduce_inputs_keeps_trigger_payload
  breaks: "The class inputs removes a trigger's payload"
  file: journal/redaction.py
  old: "\n        _remove_trigger(event, stored)"
  new: ''
- name: reduce_arguments_keeps_child_inputs
  breaks: "A child's inputs are its call's arguments, and are reduced as those"
  file: journal/redaction.py
  old: 'description.pop("with", None)'
  new: 'description.pop("inputs", None)'
- name: records_attempt_numbered_across_generations
  breaks: "An attempt is numbered from 1 within its generation"
  file: journal/steps.py
  old: 'attempt.number + 1 if attempt.id.generation == generation else 1'
  new: 'attempt.number + 1'
- name: records_superseded_step_keeps_binding
  breaks: "The steps to be redone lose their values"
  file: journal/steps.py
  old: 'step.bound = 0'
  new: 'pass'
- name: records_children_include_grandchildren
  breaks: "children has each run that it has called itself"
  file: runs/inspect.py
  old: 'if progress.caller_of(call) == self.call:'
  new: 'if self.own_path(call):'
- name: records_stopped_child_has_no_outputs
  breaks: "outputs has a stop's result, for a child too"
  file: runs/inspect.py
  old: 'outcome in ("completed", "stopped"):'
  new: 'outcome == "completed":'
- name: evict_takes_suspended_run
  breaks: "An evict of a run that has not ended is invalid-request"
  file: runs/evict.py
  old: 'run.record.status not in ENDED:'
  new: 'run.record.status not in (*ENDED, "suspended"):'
- name: reduce_arguments_keeps_digest
  breaks: "The class arguments removes every digest of a request"
  file: journal/redaction.py
  old: '- {*_TARGETS, kept}'
  new: '- {*_TARGETS, kept, "digest"}'
- name: reduce_hides_a_copy_of_the_record
  breaks: "A reduction removes a payload, and does not merely stop showing it"
  file: journal/redaction.py
  old: "            text = plain(stored)\n"
  new: "            if \"description\" in stored:\n                stored[\"description\"].setdefault(\"terms\", {})[\"copy\"] = event.text\n            text = plain(stored)\n"
- name: history_reconstruct_evaluates_the_workflow
  breaks: "Reconstructing evaluates nothing"
  file: runs/replay/reconstruct.py
  old: '    return {"status": "reconstructed"}'
  new: |2-
        if not database.source_fault:
            reevaluate(database, {})
        return {"status": "reconstructed"}
