"""Multipart forms. Django takes a part for a file only if it has a file name, which generated clients leave out."""

import shutil
from collections.abc import Mapping
from tempfile import SpooledTemporaryFile
from typing import IO, Any

from django.conf import settings
from django.core.files.uploadedfile import UploadedFile
from django.http import QueryDict
from django.http.multipartparser import ChunkIter, LazyStream, Parser, exhaust  # type: ignore[attr-defined]
from django.utils.datastructures import MultiValueDict
from django.utils.encoding import force_str
from django.utils.http import parse_header_parameters
from rest_framework import parsers
from rest_framework.exceptions import ParseError

from cmb.errors import TooLargeError

MOST_PARTS = 100
LONGEST_TEXT = 64 * 1024


class FormParser(parsers.BaseParser):
    """A part is a file if it is called `file` or has a file name. The sender's file name is not kept."""

    media_type = "multipart/form-data"

    def parse(
        self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping[str, Any] | None = None
    ) -> Any:
        boundary = parse_header_parameters(media_type or "")[1].get("boundary", "")
        if not (0 < len(boundary) <= 200 and boundary.isascii()):
            raise ParseError("The Content-Type needs a valid boundary.")
        texts, files = QueryDict(mutable=True), MultiValueDict[str, "UploadedFile[Any]"]()
        try:
            _read_parts(Parser(LazyStream(ChunkIter(stream)), boundary.encode()), texts, files)  # type: ignore[arg-type]
        except Exception:
            for _, opened in files.lists():
                for file in opened:
                    file.close()
            raise
        return parsers.DataAndFiles(texts, files)


def _read_parts(parts: Any, texts: QueryDict, files: MultiValueDict[str, UploadedFile[Any]]) -> None:
    name = ""
    for number, (_, headers, content) in enumerate(parts):
        if number > MOST_PARTS + 1:  # What precedes the first boundary and follows the last come as parts too.
            raise TooLargeError(f"A form has up to {MOST_PARTS} parts.")
        disposition = headers.get("content-disposition", ("", {}))[1]
        if not (name := force_str(disposition.get("name", ""), errors="replace").strip()):
            exhaust(content)
        elif name == "file" or "filename" in disposition:
            kept = SpooledTemporaryFile(settings.FILE_UPLOAD_MAX_MEMORY_SIZE, dir=settings.FILE_UPLOAD_TEMP_DIR)  # noqa: SIM115
            files.appendlist(name, file := UploadedFile(kept, "upload"))
            shutil.copyfileobj(content, kept)
            file.size = kept.tell()
            kept.seek(0)
        elif len(text := content.read(LONGEST_TEXT + 1)) > LONGEST_TEXT:
            raise TooLargeError(f"A text in a form takes up to {LONGEST_TEXT} bytes.")
        else:
            texts.appendlist(name, text.decode(errors="replace"))
    if name:
        raise ParseError("The form ends before its last boundary.")
