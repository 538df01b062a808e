from django import template

from raffles import wording

register = template.Library()
register.filter("word", wording.word)
register.simple_tag(wording.detail)
