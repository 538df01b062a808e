from io import BytesIO

from django.core.files.uploadedfile import SimpleUploadedFile
from PIL import Image


def encoded(image, format="JPEG", **options):
    image.save(file := BytesIO(), format, **options)
    return file.getvalue()


def picture(shade=0):
    return encoded(Image.new("RGB", (60, 40), (shade * 20, 90, 160)), "PNG")


def upload(member, content):
    return member.client.post("/api/v1/me/photos/", {"file": SimpleUploadedFile("any", content)}, format="multipart")
