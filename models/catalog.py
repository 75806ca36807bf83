from features.catalog import DETAILS_LIMIT as DETAILS_LIMIT
from features.catalog import PRODUCT_SCHEMA as PRODUCT_SCHEMA
from features.catalog import Catalog as Catalog
