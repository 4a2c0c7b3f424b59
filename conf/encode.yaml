# sparkenc encode --config conf/encode.yaml
input: examples/data/orders.csv
label: bought
foldBy: [customer]

encoders:
  - encoder: mean
    inputCols: [shop, city]
    crosses: [[city, channel]]
    smoothing: 10
  - encoder: onehot
    inputCols: [channel]
  - encoder: frequency
    inputCols: [country]

output: build/orders/train.csv
model: build/orders/model
overwrite: true

apply:
  - input: examples/data/new_orders.csv
    output: build/orders/new.csv
