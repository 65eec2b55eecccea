# yaml-language-server: $schema=dotscore.schema.json
# Multinomial logistic regression on the UCI Wine data, fitted by scikit-learn on standardised columns with C=1.
dotscore: 1
name: wine
id: sample
ignore: [cultivar]
data: [../examples/wine.csv]
link: softmax
classes: [cultivar_1, cultivar_2, cultivar_3]
bias: [0.41349133769216057, 0.1991137723126777, -0.6126051100048346]
features:
  - name: alcohol
    weight: [0.9226519280275687, -1.1229007179104333, 0.20024878988286407]
    center: 13.00061797752809
    scale: 0.8095429145285168
    min: 0
  - name: malic_acid
    weight: [0.2343786218755646, -0.3911534448644108, 0.1567748229888459]
    center: 2.3363483146067416
    scale: 1.1140036269797893
    min: 0
  - name: flavanoids
    weight: [1.2381597768584083, 0.38523606547834394, -1.6233958423367514]
    center: 2.0292696629213487
    scale: 0.996048950379233
    min: 0
  - name: color_intensity
    weight: [0.19843591612837191, -1.2270778258381916, 1.0286419097098187]
    center: 5.058089882022472
    scale: 2.3117646609525573
    min: 0
  - name: hue
    weight: [0.1376045103278774, 0.8295366318703338, -0.9671411421982106]
    center: 0.9574494382022471
    scale: 0.22792860656507252
    min: 0
  - name: proline
    weight: [1.4535034017808681, -1.519681993846022, 0.06617859206515478]
    center: 746.8932584269663
    scale: 314.0216568419878
    min: 0
examples:  # the scores are scikit-learn's
  - values: {alcohol: 14.23, malic_acid: 1.71, flavanoids: 3.06, color_intensity: 5.64, hue: 1.04, proline: 1065}
    score: [4.53633282, -2.43545008, -2.10088273]
  - values: {alcohol: 12.08, malic_acid: 2.08, flavanoids: 2.17, color_intensity: 3.3, hue: 1.27, proline: 710}
    score: [-0.64773553, 3.86976947, -3.22203395]
