from datetime import timedelta
from typing import IO, Any

from django.core.files.storage import FileSystemStorage, default_storage
from django.http import HttpResponse, HttpResponseRedirect
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiExample, OpenApiParameter, OpenApiResponse, extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import ViewSet

from cmb.api.forms import FormParser
from cmb.api.input import BodySerializer, validated
from cmb.errors import DomainError, GoneError, NotFoundError
from cmb.throttling import Throttle
from matching.people import images, photos
from matching.people.api.serializers import PhotoSerializer
from matching.people.authentication import member_id
from matching.people.links import photo_links, photos_of, read_grant
from matching.people.models import Profile

UPLOADS = Throttle("photo uploads", 30, timedelta(hours=1))
FORM_OVERHEAD_BYTES = 4096


class PhotoUploadSerializer(BodySerializer):
    file = serializers.FileField(help_text="JPEG, PNG, WebP or HEIC, up to 20 MiB and 52 million pixels.")


class PhotoOrderSerializer(BodySerializer):
    keys = serializers.ListField(child=serializers.CharField(max_length=64), max_length=photos.MOST_PHOTOS)


class PhotosSerializer(serializers.Serializer[Any]):
    photos = PhotoSerializer(many=True)


def uploaded_picture(request: Request) -> IO[bytes]:
    # Before the form is read, which would copy it to disk.
    images.refuse_large_file(int(request.META.get("CONTENT_LENGTH") or 0) - FORM_OVERHEAD_BYTES)
    UPLOADS.spend(member_id(request))
    file: IO[bytes] = validated(PhotoUploadSerializer, request)["file"]
    return file


class PhotoUploadViewSet(ViewSet):
    parser_classes = [FormParser]

    @extend_schema(
        summary="Add a photo, after my others",
        description="The same file again returns the same photo.",
        request=PhotoUploadSerializer,
        responses={201: PhotoSerializer},
    )
    def create(self, request: Request) -> Response:
        photo = photos.add_photo(member_id(request), uploaded_picture(request))
        owner = photo.profile
        return Response(photo_links(owner.public_id, photo.key, owner.photo_previews_json)[0], 201)


class OwnPhotoViewSet(ViewSet):
    @extend_schema(
        summary="Put my photos in order",
        description="List the key of each of my photos, once.",
        request=PhotoOrderSerializer,
        responses=PhotosSerializer,
        examples=[
            OpenApiExample("Two", {"keys": ["9b1f4c0a77e2d35f8a6c01de", "03ad5e8c41b7f92260cd7e1a"]}, request_only=True)
        ],
    )
    def update(self, request: Request) -> Response:
        photos.reorder_photos(member_id(request), validated(PhotoOrderSerializer, request)["keys"])
        return Response({"photos": photos_of(Profile.objects.get(pk=member_id(request)))})

    @extend_schema(summary="Remove a photo", responses={204: None})
    def destroy(self, request: Request, key: str) -> Response:
        photos.remove_photo(member_id(request), key)
        return Response(status=204)


class PhotoFileViewSet(ViewSet):
    # The link is the credential, so that any image loader can follow it.
    authentication_classes = ()
    permission_classes = ()

    @extend_schema(
        summary="Fetch a photo",
        description="Follow a photo's `url`; it needs no token. After 410 `link_expired`, read the profile again.",
        parameters=[
            OpenApiParameter("grant", str, required=True, description="Part of the photo's `url`."),
            OpenApiParameter("size", str, enum=list(images.SIZES), description="Up to 1440 or 360 pixels a side."),
        ],
        responses={(200, "image/jpeg"): OpenApiTypes.BINARY, 302: OpenApiResponse(description="To S3, if it is used.")},
    )
    def retrieve(self, request: Request, key: str) -> HttpResponse:
        size = request.query_params.get("size", "large")
        if size not in images.SIZES:
            raise DomainError(f"size is one of: {', '.join(images.SIZES)}.", field="size", field_code="invalid_choice")
        if not (grant := read_grant(request.query_params.get("grant", ""))):
            raise NotFoundError()
        owner, seconds_left = grant
        if seconds_left <= 0:
            raise GoneError("This link has expired. Read the profile again for a new one.", code="link_expired")
        if not photos.is_on_show(owner, key):
            raise NotFoundError()
        name = photos.file_name(key, size)
        if not isinstance(default_storage, FileSystemStorage):
            return HttpResponseRedirect(default_storage.url(name))
        try:
            with default_storage.open(name) as file:
                headers = {"Cache-Control": f"private, max-age={seconds_left}, immutable"}
                return HttpResponse(file.read(), "image/jpeg", headers=headers)
        except FileNotFoundError:  # It was removed just now.
            raise NotFoundError() from None
