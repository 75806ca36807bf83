from models.search.report.clustering import Clustering, cluster_products, list_clusters

__all__ = ["Clustering", "cluster_products", "list_clusters"]
