"""The manual's commands that test_examples.py does not run itself, by their first words."""

DVC, INSTALL = "pipeline/test_dvc.py", "pipeline/test_install.py"
REMOTE = f"{DVC}::test_a_second_clone_gets_the_results_through_a_remote"
FINISHED = f"{DVC}::test_a_second_run_does_nothing"
WHEEL = f"{INSTALL}::test_from_the_wheel_a_new_project_runs_the_tour_and_contacts_nothing"
SERVER = "web/test_server.py::test_the_manuals_examples_work"

RUN_BY = {
    "stvgbert run": FINISHED,
    "stvgbert stage": "pipeline/test_inputs.py::test_stores_and_resumed_answers_follow_their_code",
    "stvgbert flow ablation": WHEEL,
    "stvgbert flow features": "flows/test_features_flow.py::test_two_dask_workers_fill",
    "stvgbert flow retrain": "flows/test_walk_through.py::test_five_labels_are_too_few",
    "stvgbert serve": SERVER,
    "curl": SERVER,
    "stvgbert schedule": "flows/test_schedule.py::test_a_schedule_promotes",
    "stvgbert models rollback": "registry/test_versions.py::test_promote_and_roll_back",
    "python -m stvgbert": FINISHED,
    "python cli.py": "test_docs.py::test_the_script_in_the_checkout_is_the_program",
    "dvc repro": WHEEL,
    "dvc status": FINISHED,
    "dvc metrics show": FINISHED,
    "dvc plots show": FINISHED,
    "dvc commit": "pipeline/test_inputs.py::test_absent_truth_is_scored",
    "dvc remote add": REMOTE,
    "dvc push": REMOTE,
    "dvc pull": REMOTE,
    "git add": REMOTE,
    "git commit": REMOTE,
    "pip install": WHEEL,
}
"""Each with the start of the name of the test that runs it."""

NOT_RUN = {
    "make": "It runs the tests, or what they run.",
    "pytest": "It runs the tests.",
    "python -m tests.stage_deps": "It edits the checkout. test_deps.py checks what it works out.",
    "python -m benchmarks": "These take minutes. test_examples.py checks their options.",
    "accelerate launch": "It needs several machines, and the manual says that it is untested.",
    "ffmpeg": "Another project's program, which we do not install.",
    "LABEL_STUDIO_LOCAL_FILES_SERVING_ENABLED=true": "Another project's server.",
}

SLOW_OR_ENDLESS = ("run", "flow", "schedule", "serve")


def entry_for(words):
    command = " ".join(words) + " "
    return next((k for k in RUN_BY | NOT_RUN if command.startswith((f"{k} ", f"{k}."))), None)


def is_run_as_written(words):
    """Commands that start servers, or other programs, are never run unasked."""
    ours = words[0] == "stvgbert" and words[1] not in SLOW_OR_ENDLESS and "|" not in words
    return ours or words[0] in ("cd", "cp")
