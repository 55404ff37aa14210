import typer

from crowdwise.cli import (
    accuracy,
    aggregate,
    annotators,
    audits,
    benchmark,
    certificates,
    demo,
    imports,
    language_models,
    models,
    outputs,
    predictions,
    project_settings,
    projects,
    prove,
    questions,
    rankings,
    service,
    simulate,
    taking_back,
    webhooks,
)

app = typer.Typer(
    help="The best labels for a budget.",
    no_args_is_help=True,
    add_completion=False,
    context_settings={"help_option_names": ["-h", "--help"]},
    pretty_exceptions_enable=False,
)
for command in (
    service.serve,
    service.worker,
    service.check,
    service.token,
    service.invite_manager,
    demo.demo,
    simulate.simulate,
    benchmark.benchmark,
):
    app.command()(command)
for group in (
    project_settings,
    projects,
    questions,
    annotators,
    accuracy,
    rankings,
    audits,
    certificates,
    imports,
    predictions,
    outputs,
    models,
    taking_back,
    aggregate,
    prove,
):
    app.add_typer(group.commands)
app.add_typer(language_models.commands, name="language-model")
app.add_typer(webhooks.commands, name="webhook")
