# sparkenc apply --config conf/apply.yaml, once conf/encode.yaml has saved the model
model: build/orders/model
input: examples/data/new_orders.csv
output: build/orders/new.parquet
overwrite: true
