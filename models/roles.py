from features.roles import ROW as ROW
from features.roles import Roles as Roles
