# sparkenc update --config conf/update.yaml, once conf/encode.yaml has saved the model
model: build/orders/model
input: examples/data/later_orders.csv
