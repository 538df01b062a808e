import resource

from cmb import wsgi
from cmb.web.front import Front

# Each client takes a file descriptor, and the usual soft limit is 1,024.
_soft, _hard = resource.getrlimit(resource.RLIMIT_NOFILE)
resource.setrlimit(resource.RLIMIT_NOFILE, (max(_soft, min(_hard, 2**17)), _hard))

application = Front(wsgi.application)
