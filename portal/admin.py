from django.contrib import admin

from common.models import Job
from portal.pages import ReadOnlyPage

admin.site.register(Job, ReadOnlyPage)
