"""The texts that a browser has posted, which are kept so that a refused form can be shown again."""

from starlette.requests import Request

from perdure.errors import PerdureError
from perdure.web import auth
from perdure.web.errors import HttpError, refusal_of
from perdure.web.pages.forms import MORE, SchemaForm


class Posted:
    def __init__(self, request: Request) -> None:
        self.texts: dict[str, list[str]] = {}
        for name, text in auth.form(request).multi_items():
            # A browser sends each line break as CRLF.
            self.texts.setdefault(name, []).append(text.replace("\r\n", "\n"))
        self.id = self["form"]
        """The ID of the form that was posted."""
        self.form: SchemaForm | None = None
        self.fault: str | None = None
        self.status = 200

    def __getitem__(self, name: str) -> str:
        return self.texts.get(name, [""])[0]

    def given(self, name: str) -> str | None:
        return self[name].strip() or None

    def into(self, form: SchemaForm) -> SchemaForm:
        self.form = form
        form.fill(self.texts)
        return form

    def refuse(self, error: PerdureError | HttpError) -> None:
        refusal = refusal_of(error)
        self.fault, self.status = refusal.message, refusal.status_code

    def reject_fields(self) -> None:
        """Has the form shown again because it gave no value. Asking for another row is not an error."""
        if not self[MORE]:
            self.fault, self.status = "correct the fields that are marked", 422
