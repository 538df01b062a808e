from datetime import time

from cmb.queue.jobs import periodic
from matching.screening import barred_photos, holds

periodic("holds.drop_old", daily_at=time(4, 30))(holds.drop_old)
periodic("barred_photos.bar_the_rest", daily_at=time(4, 35))(barred_photos.bar_the_rest)
