import inspect
import re
from annotationlib import Format
from collections.abc import Callable
from functools import wraps
from typing import Any
from urllib.parse import quote, unquote

from django.contrib import admin, messages
from django.core.exceptions import BadRequest, PermissionDenied
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import URLPattern, path
from unfold.admin import ModelAdmin

from cmb.dashboard.confirmation import confirm
from cmb.queue import control
from cmb.queue.durable import REDIS_ERRORS
from cmb.queue.models import Queue
from cmb.queue.registry import JOBS, BatchJob, ItemJob, Job, queue_names

LETTERS_PER_PAGE = 50

View = Callable[..., HttpResponse]


@admin.register(Queue)
class QueueAdmin(ModelAdmin):  # type: ignore[misc]
    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def get_urls(self) -> list[URLPattern]:
        return [
            path("", self._guard(self.queues_view), name="queue_queue_changelist"),
            path("dead/<str:name>/", self._guard(self.dead_letters_view), name="queue_dead_letters"),
        ]

    def queues_view(self, request: HttpRequest) -> HttpResponse:
        if request.method != "POST":
            return self._page(request, "queues", "Queues", queues=control.statistics())
        name, action = request.POST.get("queue", ""), request.POST.get("action")
        if name not in queue_names() or action not in ("pause", "resume"):
            raise BadRequest("Expected a queue, and pause or resume.")
        queue = control.set_paused(name, paused=action == "pause")
        self._record(request, queue, f"{action.capitalize()}d the queue {name}.")
        return redirect(request.path)

    def dead_letters_view(self, request: HttpRequest, name: str) -> HttpResponse:
        if (job := JOBS.get(name)) is None:
            raise Http404("No job has this name.")
        if request.method == "POST":
            return self._settle(request, job) or redirect(request.path)
        page = Paginator(range(job.structure.counts().dead), LETTERS_PER_PAGE).get_page(request.GET.get("page"))
        letters = [
            {
                **letter._asdict(),
                # A form changes the line ends in its values, so items travel percent-encoded.
                "value": quote(letter.item),
                "task": _task(job, letter.item),
                "cause": _cause(letter.traceback),
            }
            for letter in job.structure.dead_letters((page.number - 1) * LETTERS_PER_PAGE, LETTERS_PER_PAGE)
        ]
        return self._page(request, "dead_letters", f"Dead letters of {name}", page=page, letters=letters)

    def _settle(self, request: HttpRequest, job: Job) -> HttpResponse | None:
        action, _, scope = request.POST.get("action", "").partition(" ")
        chosen = [unquote(value) for value in request.POST.getlist("item")]
        if action not in ("retry", "discard"):
            raise BadRequest("Expected retry or discard.")
        if scope != "all" and not chosen:
            messages.warning(request, "Select some dead letters first.")
            return None
        if action == "discard":
            doomed = job.structure.counts().dead if scope == "all" else len(chosen)
            question, effects = (
                f"Discard {doomed:,} of the dead letters of {job.name}?",
                ["Their work will never be done."],
            )
            if asking := confirm(request, question, effects, button="Discard", back=request.path):
                return asking
        settle, done = (control.retry_dead, "Retried") if action == "retry" else (control.discard_dead, "Discarded")
        count = settle(job, None if scope == "all" else chosen)
        if count:
            self._record(request, Queue(name=job.queue), f"{done} {count} of the dead letters of {job.name}.")
        else:
            messages.warning(request, "These were already retried or discarded, so nothing was done.")
        return None

    def _guard(self, view: View) -> View:
        @wraps(view)
        def guarded(request: HttpRequest, **kwargs: str) -> HttpResponse:
            permitted = self.has_change_permission if request.method == "POST" else self.has_view_permission
            if not permitted(request):
                raise PermissionDenied
            try:
                return view(request, **kwargs)
            except REDIS_ERRORS:
                response = self._page(request, "queues", "Queues", unreachable=True)
                response.status_code = 503
                return response

        wrapped: View = self.admin_site.admin_view(guarded)
        return wrapped

    def _record(self, request: HttpRequest, queue: Queue, message: str) -> None:
        self.log_change(request, queue, message)
        messages.success(request, message)

    def _page(self, request: HttpRequest, template: str, title: str, **context: Any) -> HttpResponse:
        context |= {"title": title, "opts": self.opts, "may_change": self.has_change_permission(request)}
        return TemplateResponse(
            request, f"admin/queue/{template}.html", self.admin_site.each_context(request) | context
        )


def _task(job: Job, item: str) -> str:
    """From the names of the job and its handler's parameter: "Send code: verification 1"."""
    task = job.name.rpartition(".")[2].replace("_", " ").capitalize()
    if not item or not isinstance(job, ItemJob | BatchJob):
        return task
    parameter = next(iter(inspect.signature(job.handler, annotation_format=Format.STRING).parameters), "item")
    return f"{task}: {re.sub(r'_ids?$', '', parameter).replace('_', ' ').strip() or 'item'} {item}"


def _cause(traceback: str) -> str:
    """The first line at the margin after the last frame: the exception and the start of its message."""
    found = re.search(r"^\S.*", traceback.rpartition('\n  File "')[2].partition("\n")[2], re.MULTILINE)
    return found[0] if found else traceback
