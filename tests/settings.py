"""The product's settings, in a home folder that lasts for one test process."""

import atexit
import os
import shutil
import tempfile

os.environ["NITJURY_HOME"] = tempfile.mkdtemp(prefix="nitjury-test-")
atexit.register(shutil.rmtree, os.environ["NITJURY_HOME"], ignore_errors=True)

# Playwright's synchronous API keeps an event loop in the test's thread.
os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "true"
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
# Tests run side by side, where the spinning threads of torch and NumPy would starve each other.
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

from nitjury.settings import *  # noqa: F403
from nitjury.settings import DATABASE_URL, DATABASES, HOME

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
MEDIA_URL = "/unused-by-the-product/"
DATABASES["default"]["CONN_MAX_AGE"] = 0
if not DATABASE_URL:
    # A file, so that threads contend for it as they do in use.
    DATABASES["default"]["TEST"] = {"NAME": str(HOME / "test.sqlite3")}
